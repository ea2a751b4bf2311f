#pragma once

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>

#include "catalog/catalog.h"
#include "frazil/warehouse.h"

namespace frazil::engine {

// The table as it is now, or as an AT clause says that it was. Throws `not_found` if it has no
// such snapshot.
std::unique_ptr<duckdb::TableCatalogEntry> make_table_entry(
    duckdb::ClientContext& context, duckdb::SchemaCatalogEntry& parent, const Warehouse& warehouse,
    const TableName& name, const TableVersion& table, const duckdb::BoundAtClause* at);

// The answer to every statement that would change the warehouse.
[[noreturn]] void refuse_write();

}  // namespace frazil::engine
