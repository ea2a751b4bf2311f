#include "catalog/table_name.h"

#include <algorithm>

#include "base/error.h"
#include "format/json.h"

namespace frazil {

TableName TableName::parse(std::string_view text) {
  const size_t dot = text.rfind('.');
  if (dot == std::string_view::npos || text.starts_with('.') || text.ends_with('.') ||
      text.contains("..")) {
    fail(ErrorKind::usage, "{:?} is not a table name: write NAMESPACE.TABLE, as in web.events",
         text);
  }
  if (!is_valid_utf8(text) ||
      std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    fail(ErrorKind::usage, "{:?} is not a table name: it must be UTF-8, without control characters",
         text);
  }
  return {std::string(text.substr(0, dot)), std::string(text.substr(dot + 1))};
}

std::string to_string(const TableName& table) {
  return table.space + "." + table.name;
}

}  // namespace frazil
