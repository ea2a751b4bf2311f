#include <filesystem>

#include "base/error.h"
#include "catalog/locations.h"
#include "catalog/sql_catalog.h"
#include "storage/local_store.h"

namespace frazil {
namespace {

// Locations are absolute, so the tables in a copy of a warehouse still live in the original. A
// commit through the copy would delete files that the original needs.
void refuse_copy(const std::string& folder, const TableName& name, const TableMetadata& table,
                 const std::shared_ptr<Store>& store) {
  if (!table.location.starts_with("file:") && !table.location.starts_with('/')) return;
  std::error_code unknown;
  for (std::filesystem::path home = local_path(table.location); home.has_relative_path();
       home = home.parent_path()) {
    if (std::filesystem::equivalent(home, folder, unknown)) return;
    if (!std::filesystem::exists(home / kEmbeddedCatalogFile, unknown)) continue;
    const std::shared_ptr<Catalog> original = open_embedded_catalog(home.string(), store);
    for (const TableName& other : list_all_tables(*original)) {
      const std::optional<TableVersion> version = original->load(other);
      if (!version || version->metadata->uuid != table.uuid) continue;
      fail(ErrorKind::usage,
           "{} is a copy of the warehouse {}, which holds the files of {}; write to that one",
           folder, home.string(), to_string(name));
    }
  }
}

}  // namespace

std::shared_ptr<Catalog> open_embedded_catalog(std::string_view warehouse,
                                               std::shared_ptr<Store> store) {
  std::error_code failure;
  std::string folder = std::filesystem::absolute(local_path(warehouse), failure).lexically_normal();
  if (failure) {
    fail(ErrorKind::usage, "cannot use {:?} as the warehouse: {}", warehouse, failure.message());
  }
  if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  auto guard = [folder, store](const TableName& name, const TableMetadata& table) {
    refuse_copy(folder, name, table, store);
  };
  return open_sql_catalog(open_sqlite_database(join_location(folder, kEmbeddedCatalogFile)),
                          "default", "file://" + folder, std::move(store), std::move(guard));
}

}  // namespace frazil
