#pragma once

#include <duckdb/main/config.hpp>

namespace frazil::engine {

// Whether the session reads instants as Iceberg's transforms do: in UTC, on the Gregorian calendar.
bool is_in_utc(duckdb::ClientContext& context);

// DuckDB takes each instant through ICU's calendar to find its date. In UTC this makes `ts::date`
// plain arithmetic.
void register_utc_casts(duckdb::DBConfig& config);

}  // namespace frazil::engine
