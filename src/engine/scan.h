#pragma once

#include <duckdb/function/table_function.hpp>

#include "engine/scan_source.h"

namespace frazil::engine {

// DuckDB's Parquet scan, over the files that our planner picks. Fills in its bind data.
duckdb::TableFunction bind_scan(duckdb::ClientContext& context, duckdb::TableCatalogEntry& entry,
                                std::shared_ptr<const ScanSource> source,
                                duckdb::unique_ptr<duckdb::FunctionData>& bind_data);

// The columns that a scan offers beside the table's own.
duckdb::virtual_column_map_t scan_virtual_columns();

}  // namespace frazil::engine
