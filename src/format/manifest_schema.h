#pragma once

#include <string>
#include <vector>

#include "format/partition.h"

namespace frazil {

// The Avro schema of a version 2 manifest whose partition values have these types.
std::string manifest_avro_schema(const PartitionSpec& spec, const std::vector<Type>& types);

}  // namespace frazil
