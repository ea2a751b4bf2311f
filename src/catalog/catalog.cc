#include "catalog/catalog.h"

#include <algorithm>

namespace frazil {

std::vector<TableName> list_all_tables(Catalog& catalog) {
  std::vector<TableName> tables;
  for (const std::string& space : catalog.list_namespaces()) {
    tables.append_range(catalog.list_tables(space));
  }
  std::ranges::sort(tables);
  return tables;
}

}  // namespace frazil
