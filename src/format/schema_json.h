#pragma once

#include "format/json.h"
#include "format/table_metadata.h"

// The JSON forms that table metadata shares with the headers of manifests and with Puffin files.
namespace frazil {

Schema read_schema(const Json& json);
void write_schema(JsonWriter& out, const Schema& schema);

std::vector<PartitionField> read_partition_fields(const Json& json);
void write_partition_fields(JsonWriter& out, const std::vector<PartitionField>& fields);

SortOrder read_sort_order(const Json& json);
void write_sort_order(JsonWriter& out, const SortOrder& order);

Properties read_properties(const Json& json);
void write_properties(JsonWriter& out, const Properties& properties);

}  // namespace frazil
