#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_map.h"

namespace frazil {

// What some JSON values looked like, for choosing their column's type.
struct Shape {
  enum class Kind { string, number, boolean, object, list };
  struct Member;

  // Values of each kind. Nulls, and objects and lists with nothing else in them, do not count.
  std::array<int64_t, 5> counts{};
  int64_t fractions = 0;
  int64_t integers_beyond_double = 0;
  bool has_huge_integer = false;
  bool has_plain_string = false;  // One that is not a time with a zone.

  std::vector<Member> members;           // In the order first seen.
  StringMap<size_t> member_by_key;       // By the key in lower case.
  std::unique_ptr<Shape> other_members;  // Those past the most that could become columns.
  std::unique_ptr<Shape> element;

  // Takes a valid JSON object, with `Buffer`'s slack behind it.
  void observe(std::string_view record);
  void merge(const Shape& other);

  Shape& member(std::string_view key);
  // All members' values as one, as a map would hold them.
  Shape any_member() const;

  int64_t total() const;
  std::optional<Kind> commonest() const;
};

struct Shape::Member {
  std::string key;
  Shape shape;
};

}  // namespace frazil
