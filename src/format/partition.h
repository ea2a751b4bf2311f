#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/schema.h"
#include "format/transform.h"
#include "format/value.h"

namespace frazil {

inline constexpr FieldId kFirstPartitionFieldId = 1000;

struct PartitionField {
  FieldId source_id = 0;
  FieldId id = 0;
  std::string name;
  Transform transform;

  bool operator==(const PartitionField& other) const = default;
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;

  bool operator==(const PartitionSpec& other) const = default;
};

// One value for each field of a spec.
using Partition = std::vector<Value>;

// One term of 'day(ts),bucket(16,id),truncate(4,s),country'.
struct PartitionTerm {
  Transform transform;
  std::string column;
};

// "none" and empty text have no terms. Throws a usage error.
std::vector<PartitionTerm> parse_partition_terms(std::string_view text);

// A table's first spec, with Iceberg's usual field names. Throws a usage error that names a term
// whose column is missing or of the wrong type, or that repeats another.
PartitionSpec make_partition_spec(const Schema& schema, const std::vector<PartitionTerm>& terms);

// Throws a usage error unless files can be written with this spec, and other engines can load it.
void validate(const PartitionSpec& spec, const Schema& schema);

// The spec in the spelling that `parse_partition_terms` reads.
std::string to_string(const PartitionSpec& spec, const Schema& schema);

// "ts_day=2026-09-01/country=US", escaped so that no value can leave its folder, with each part
// under 255 bytes. Empty if the spec has no fields.
std::string partition_path(const PartitionSpec& spec, const Schema& schema,
                           const Partition& partition);

}  // namespace frazil
