#pragma once

#include <parquet_reader.hpp>
#include <variant>

#include "engine/scan_source.h"

namespace frazil::engine {

// How DuckDB's reader gets one column of the table out of one file.
struct StoredColumn {
  // In the table's shape, order and names. Only leaves that were promoted differ in type.
  duckdb::ParquetColumnSchema schema;
  // The members to read, if not all. The others come out null.
  duckdb::vector<duckdb::ColumnIndex> members;
};

// A column that the file lacks has one value in all its rows.
using FileColumn = std::variant<StoredColumn, duckdb::Value>;

// Finds each of the wanted columns in a file's footer, by field id at every level. Throws if the
// file cannot be read as the table's schema.
std::vector<FileColumn> find_columns(const ScanSource& source, const DataFile& file,
                                     const duckdb::ParquetReader& reader,
                                     const duckdb::vector<duckdb::ColumnIndex>& wanted);

}  // namespace frazil::engine
