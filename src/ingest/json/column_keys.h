#pragma once

#include <string>
#include <string_view>

#include "format/schema.h"

// How JSON keys and a table's columns correspond.
namespace frazil {

inline constexpr std::string_view kRescuedColumn = "_rescued";

// A table gets no new column past these limits. Such values are rescued.
inline constexpr size_t kMaxColumns = 1000;
inline constexpr int kMaxColumnDepth = 16;

// The key that feeds a field: its name, unless its doc names another. Keys match in any case.
std::string_view key_of(const Field& field);
std::string doc_for_key(std::string_view key);

// The field that a dotted path of keys feeds, outside lists and maps. Null if there is none.
const Field* find_by_keys(const std::vector<Field>& fields, std::string_view path);

// Null if the table has none yet. Throws if its column of that name has another type.
const Field* find_rescued_column(const Schema& schema);

size_t count_columns(const std::vector<Field>& fields);

}  // namespace frazil
