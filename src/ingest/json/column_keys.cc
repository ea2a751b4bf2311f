#include "ingest/json/column_keys.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace frazil {
namespace {

constexpr std::string_view kKeyDoc = "From the JSON key: ";

}  // namespace

std::string_view key_of(const Field& field) {
  return field.doc.starts_with(kKeyDoc) ? std::string_view(field.doc).substr(kKeyDoc.size())
                                        : field.name;
}

std::string doc_for_key(std::string_view key) {
  return std::string(kKeyDoc).append(key);
}

const Field* find_by_keys(const std::vector<Field>& fields, std::string_view path) {
  const std::string folded = fold_case(path);
  for (const Field& field : fields) {
    const std::string key = fold_case(key_of(field));
    if (key == folded) return &field;
    if (field.type.kind != TypeKind::structure || !folded.starts_with(key + ".")) continue;
    if (const Field* nested = find_by_keys(field.type.fields, folded.substr(key.size() + 1)))
      return nested;
  }
  return nullptr;
}

const Field* find_rescued_column(const Schema& schema) {
  const auto field = std::ranges::find(schema.fields, kRescuedColumn, &Field::name);
  if (field == schema.fields.end()) return nullptr;
  const auto is_text = [](const Field& part) { return part.type.kind == TypeKind::string; };
  if (field->required || field->type.kind != TypeKind::map ||
      !std::ranges::all_of(field->type.fields, is_text)) {
    fail(ErrorKind::unsupported,
         "the table's column {} is a {}, but ingest needs that name for an optional "
         "map<string, string>; rename the column",
         kRescuedColumn, to_string(field->type));
  }
  return &*field;
}

size_t count_columns(const std::vector<Field>& fields) {
  size_t count = 0;
  for (const Field& field : fields)
    count += field.type.is_nested() ? count_columns(field.type.fields) : 1;
  return count;
}

}  // namespace frazil
