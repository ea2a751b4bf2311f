#include "format/schema.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"

namespace frazil {
namespace {

bool extend_path(const std::vector<Field>& fields, FieldId id, std::vector<const Field*>& path) {
  for (const Field& field : fields) {
    path.push_back(&field);
    if (field.id == id || extend_path(field.type.fields, id, path)) return true;
    path.pop_back();
  }
  return false;
}

// A field's own name may hold dots, so each field is tried as a prefix.
const Field* find_named(const std::vector<Field>& fields, std::string_view name, bool exact) {
  for (const Field& field : fields) {
    const std::string_view head = name.substr(0, field.name.size());
    if (exact ? head != field.name : !equal_ignoring_case(head, field.name)) continue;
    if (head.size() == name.size()) return &field;
    if (name[head.size()] != '.') continue;
    if (const Field* found = find_named(field.type.fields, name.substr(head.size() + 1), exact)) {
      return found;
    }
  }
  return nullptr;
}

FieldId highest_id(const std::vector<Field>& fields) {
  FieldId highest = 0;
  for (const Field& field : fields) {
    highest = std::max({highest, field.id, highest_id(field.type.fields)});
  }
  return highest;
}

void validate_fields(const std::vector<Field>& fields, const std::string& prefix,
                     std::unordered_set<FieldId>& ids, std::unordered_set<std::string>& names) {
  for (const Field& field : fields) {
    const std::string name = prefix + field.name;
    if (!ids.insert(field.id).second) {
      fail(ErrorKind::usage, "column {} has the id {}, which another column has", name, field.id);
    }
    if (!names.insert(name).second) fail(ErrorKind::usage, "two columns are named {}", name);
    if (!field.type.is_nested()) continue;
    if (field.type.fields.empty()) {
      fail(ErrorKind::usage, "column {} is a struct with no fields, which Parquet cannot store",
           name);
    }
    validate_fields(field.type.fields, name + ".", ids, names);
  }
}

}  // namespace

const Field* Schema::find(FieldId field_id) const {
  const std::vector<const Field*> path = path_to(field_id);
  return path.empty() ? nullptr : path.back();
}

const Field* Schema::find(std::string_view full_name) const {
  const Field* exact = find_named(fields, full_name, true);
  return exact != nullptr ? exact : find_named(fields, full_name, false);
}

std::vector<const Field*> Schema::path_to(FieldId field_id) const {
  std::vector<const Field*> path;
  extend_path(fields, field_id, path);
  return path;
}

std::string Schema::full_name(FieldId field_id) const {
  std::string name;
  for (const Field* field : path_to(field_id)) name += "." + field->name;
  return name.erase(0, 1);
}

FieldId Schema::highest_field_id() const {
  return highest_id(fields);
}

bool Schema::is_repeated(FieldId field_id) const {
  return std::ranges::any_of(path_to(field_id), [&](const Field* field) {
    return field->id != field_id && field->type.kind != TypeKind::structure;
  });
}

void validate(const Schema& schema) {
  std::unordered_set<FieldId> ids;
  std::unordered_set<std::string> names;
  validate_fields(schema.fields, "", ids, names);
  for (const FieldId id : schema.identifier_field_ids) {
    const std::vector<const Field*> path = schema.path_to(id);
    if (path.empty() || path.back()->type.is_nested() || schema.is_repeated(id) ||
        !std::ranges::all_of(path, &Field::required)) {
      fail(ErrorKind::usage, "identifier field {} must be a required column of a plain type", id);
    }
  }
}

}  // namespace frazil
