#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.h"

namespace frazil::engine {

// Quotes the namespace in each name of a table that DuckDB's grammar would not take as it stands:
// `default.events` begins with a keyword, and `a.b.events` has a namespace of two levels.
std::string quote_namespaces(std::string_view sql, Catalog& catalog);

}  // namespace frazil::engine
