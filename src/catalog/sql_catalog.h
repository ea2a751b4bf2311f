#pragma once

#include <memory>
#include <string>

#include "catalog/pointer_catalog.h"
#include "catalog/sql_database.h"

namespace frazil {

// A catalog in the layout of Iceberg's JDBC catalog, which PyIceberg's SqlCatalog shares. One
// database may hold several, told apart by `name`. Its SQL tables are made with the first table.
std::shared_ptr<Catalog> open_sql_catalog(std::unique_ptr<SqlDatabase> database, std::string name,
                                          std::string warehouse, std::shared_ptr<Store> store,
                                          PointerCatalog::Guard guard = {});

}  // namespace frazil
