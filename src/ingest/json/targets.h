#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_map.h"
#include "storage/batch.h"

namespace frazil {

// A field, the column that takes its values, and what the parser has learnt of its place in
// records. Targets point at each other, so a tree of them stays where it was built.
struct Target {
  TypeKind kind = TypeKind::structure;
  bool is_time_field = false;
  bool can_grow = false;  // For a struct: whether a new key may get a column.
  uint32_t elements = 0;  // For a list or map: those in the batch so far.
  Column* column = nullptr;
  const Field* field = nullptr;

  std::string spelling;    // Its key as last written, escapes and all.
  Target* next = nullptr;  // The sibling that is expected to follow it.
  Target* first = nullptr;

  std::vector<Target> children;
  std::vector<const Target*> required;
  StringMap<Target*> by_key;       // In lower case.
  StringMap<Target*> by_spelling;  // With null for keys that have no column.

  // Builds the tree for a batch. `skipped` takes no values from records.
  void build(const Schema& schema, Column& root, const Field* time_field, const Field* skipped);

  // The child with this key among the few that are expected next. Optional keys come and go, so
  // it looks past them, and keeps its order.
  static Target* predict(Target* expected, std::string_view spelling) {
    for (int tries = 0; tries < 4 && expected != nullptr; ++tries, expected = expected->next) {
      if (expected->spelled(spelling)) return expected;
    }
    return nullptr;
  }

  void clear();

 private:
  struct Context;

  void add_children(const std::vector<Field>& fields, int depth, const Context& context);

  // Both texts can be read sixteen bytes at a time: one has slack, and a string is no smaller.
  bool spelled(std::string_view other) const {
    if (other.size() != spelling.size()) return false;
    if (other.size() > 16) return other == spelling;
    const auto differences = load<UInt128>(other.data()) ^ load<UInt128>(spelling.data());
    return other.empty() || differences << (128 - 8 * other.size()) == 0;
  }
};

}  // namespace frazil
