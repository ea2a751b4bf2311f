#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace frazil {

struct TableName {
  std::string space;  // The namespace, with its levels joined by dots.
  std::string name;

  // Reads "web.events". Throws a usage error.
  static TableName parse(std::string_view text);

  auto operator<=>(const TableName& other) const = default;
};

std::string to_string(const TableName& table);

}  // namespace frazil
