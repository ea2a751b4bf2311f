#include <filesystem>

#include "base/error.h"
#include "catalog/locations.h"
#include "catalog/sql_catalog.h"
#include "storage/local_store.h"

namespace frazil {

std::shared_ptr<Catalog> open_embedded_catalog(std::string_view warehouse,
                                               std::shared_ptr<Store> store) {
  std::error_code failure;
  std::string folder = std::filesystem::absolute(local_path(warehouse), failure).lexically_normal();
  if (failure) {
    fail(ErrorKind::usage, "cannot use {:?} as the warehouse: {}", warehouse, failure.message());
  }
  if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  return open_sql_catalog(open_sqlite_database(join_location(folder, kEmbeddedCatalogFile)),
                          "default", "file://" + folder, std::move(store));
}

}  // namespace frazil
