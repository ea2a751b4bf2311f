#include "ingest/json/shape.h"

#include <simdjson.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "base/time_parse.h"
#include "ingest/json/column_keys.h"

namespace frazil {
namespace {

namespace json = simdjson::ondemand;

Shape& made(std::unique_ptr<Shape>& shape) {
  if (!shape) shape = std::make_unique<Shape>();
  return *shape;
}

bool observe_value(json::value value, Shape& shape, int depth);

bool observe_object(json::object object, Shape& shape, int depth) {
  bool has_values = false;
  size_t next = 0;
  for (json::field field : object) {
    std::string_view key;
    if (field.unescaped_key().get(key) != simdjson::SUCCESS) continue;
    const bool in_order = next < shape.members.size() && shape.members[next].key == key;
    has_values |= observe_value(
        field.value(), in_order ? shape.members[next].shape : shape.member(key), depth + 1);
    ++next;
  }
  return has_values;
}

// Returns whether the value counted.
bool observe_value(json::value value, Shape& shape, int depth) {
  if (depth > kMaxColumnDepth) return false;
  const auto count = [&](Shape::Kind kind, bool counts = true) {
    shape.counts[std::to_underlying(kind)] += counts ? 1 : 0;
    return counts;
  };
  switch (value.type().value()) {
    case json::json_type::object:
      return count(Shape::Kind::object, observe_object(value.get_object(), shape, depth));
    case json::json_type::array: {
      bool has_values = false;
      for (json::value element : value.get_array())
        has_values |= observe_value(element, made(shape.element), depth + 1);
      return count(Shape::Kind::list, has_values);
    }
    case json::json_type::string:
      if (!shape.has_plain_string) {
        std::string_view text;
        const auto time =
            value.get(text) == simdjson::SUCCESS ? parse_iso_time(text) : std::nullopt;
        shape.has_plain_string = !time || !time->has_zone;
      }
      return count(Shape::Kind::string);
    case json::json_type::number:
      if (value.get_int64().error() != simdjson::SUCCESS) {
        const bool whole = value.raw_json_token().find_first_of(".eE") == std::string_view::npos;
        (whole ? shape.has_huge_integer : shape.has_fraction) = true;
      }
      return count(Shape::Kind::number);
    case json::json_type::boolean:
      return count(Shape::Kind::boolean);
    default:
      return false;
  }
}

}  // namespace

void Shape::observe(std::string_view record) {
  thread_local json::parser parser;
  json::document document =
      parser.iterate(record.data(), record.size(), record.size() + simdjson::SIMDJSON_PADDING);
  observe_object(document.get_object(), *this, 0);
}

void Shape::merge(const Shape& other) {
  for (size_t kind = 0; kind < counts.size(); ++kind) counts[kind] += other.counts[kind];
  has_fraction |= other.has_fraction;
  has_huge_integer |= other.has_huge_integer;
  has_plain_string |= other.has_plain_string;
  for (const Member& each : other.members) member(each.key).merge(each.shape);
  if (other.other_members) made(other_members).merge(*other.other_members);
  if (other.element) made(element).merge(*other.element);
}

Shape& Shape::member(std::string_view key) {
  std::string folded = fold_case(key);
  if (const auto known = member_by_key.find(folded); known != member_by_key.end()) {
    return members[known->second].shape;
  }
  if (members.size() >= 2 * kMaxColumns) return made(other_members);
  member_by_key.emplace(std::move(folded), members.size());
  return members.emplace_back(std::string(key)).shape;
}

Shape Shape::any_member() const {
  Shape any;
  for (const Member& each : members) any.merge(each.shape);
  if (other_members) any.merge(*other_members);
  return any;
}

int64_t Shape::total() const {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

std::optional<Shape::Kind> Shape::commonest() const {
  const auto most = std::ranges::max_element(counts);
  if (*most == 0) return std::nullopt;
  return static_cast<Kind>(most - counts.begin());
}

}  // namespace frazil
