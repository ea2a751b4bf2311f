#pragma once

#include <duckdb/main/connection.hpp>

#include "frazil/warehouse.h"

namespace frazil::engine {

// Lets `ATTACH (TYPE frazil)` show the warehouse as a database with a schema for each namespace.
// A transaction, and so a statement, sees one version of each table.
void register_warehouse(duckdb::DBConfig& config, const Warehouse& warehouse);

}  // namespace frazil::engine
