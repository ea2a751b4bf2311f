#pragma once

#include <duckdb/common/types.hpp>
#include <optional>

#include "catalog/catalog.h"
#include "format/data_file.h"
#include "format/name_mapping.h"
#include "frazil/warehouse.h"

namespace frazil::engine {

// One snapshot of a table, as a statement reads it.
struct ScanSource {
  Warehouse warehouse;
  TableName name;
  TableVersion table;
  const Snapshot* snapshot = nullptr;  // In `table`, like the schema. None in a new table.
  const Schema* schema = nullptr;
  duckdb::child_list_t<duckdb::LogicalType> columns;  // The schema as SQL sees it.
  std::optional<NameMapping> name_mapping;
};

}  // namespace frazil::engine
