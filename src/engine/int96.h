#pragma once

#include <duckdb/main/config.hpp>

// Hive and Spark write timestamps as INT96: nanoseconds of the day, then a signed Julian day.
// DuckDB takes the day as unsigned, and trusts bounds that Parquet leaves undefined. So the twelve
// bytes go through its reader of intervals, which are as wide, and a cast of ours makes them a
// time.
namespace frazil::engine {

duckdb::LogicalType int96_type();

void register_int96_casts(duckdb::DBConfig& config);

}  // namespace frazil::engine
