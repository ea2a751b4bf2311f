#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/types.h"

namespace frazil {

struct Schema {
  int id = 0;
  std::vector<Field> fields;
  std::vector<FieldId> identifier_field_ids;

  // These walk the whole schema, so resolve once and keep the result. Null or empty if absent.
  const Field* find(FieldId field_id) const;
  // By dotted name, such as "geo.country". An exact match wins over one that differs in case.
  const Field* find(std::string_view full_name) const;
  // The fields from a top-level column down to this one.
  std::vector<const Field*> path_to(FieldId field_id) const;
  std::string full_name(FieldId field_id) const;

  // Whether the field is inside a list or a map, so that a row has any number of its values.
  bool is_repeated(FieldId field_id) const;

  FieldId highest_field_id() const;

  bool operator==(const Schema& other) const = default;
};

// Throws unless ids and full names are unique, and no struct is empty.
void validate(const Schema& schema);

}  // namespace frazil
