#include "table/table.h"

#include "base/error.h"
#include "base/suggest.h"
#include "catalog/locations.h"

namespace frazil {
namespace {

[[noreturn]] void fail_missing(Catalog& catalog, const TableName& name) {
  std::vector<std::string> names;
  for (const TableName& table : list_all_tables(catalog)) names.push_back(to_string(table));
  const std::string missing = to_string(name);
  if (names.empty()) {
    fail(ErrorKind::not_found, "there is no table {}: the warehouse {} has no tables", missing,
         catalog.warehouse());
  }
  fail(ErrorKind::not_found, "there is no table {} in {}{}", missing, catalog.warehouse(),
       did_you_mean(missing, names));
}

}  // namespace

Table::Table(std::shared_ptr<Catalog> catalog, TableName name, TableVersion version)
    : catalog_(std::move(catalog)), name_(std::move(name)), version_(std::move(version)) {}

std::optional<Table> Table::find(std::shared_ptr<Catalog> catalog, const TableName& name) {
  std::optional<TableVersion> version = catalog->load(name);
  if (!version) return std::nullopt;
  return Table(std::move(catalog), name, *std::move(version));
}

Table Table::load(std::shared_ptr<Catalog> catalog, const TableName& name) {
  std::optional<TableVersion> version = catalog->load(name);
  if (!version) fail_missing(*catalog, name);
  return {std::move(catalog), name, *std::move(version)};
}

std::string Table::state_location() const {
  const std::string folder = join_location(catalog_->warehouse(), kStateFolder);
  return get_text(metadata().properties, "frazil.state-location",
                  join_location(folder, table_folder(metadata().uuid)));
}

void Table::refresh() {
  std::optional<TableVersion> latest = catalog_->load(name_, &version_);
  if (!latest) fail(ErrorKind::not_found, "table {} was dropped or renamed", to_string(name_));
  if (latest->metadata->uuid != metadata().uuid) {
    fail(ErrorKind::not_found, "table {} was dropped, and another was created under its name",
         to_string(name_));
  }
  version_ = *std::move(latest);
}

}  // namespace frazil
