#include "ingest/json/shape.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "base/time_parse.h"
#include "ingest/json/column_keys.h"
#include "ingest/json/convert.h"
#include "ingest/json/tokens.h"

namespace frazil {
namespace {

Shape& made(std::unique_ptr<Shape>& shape) {
  if (!shape) shape = std::make_unique<Shape>();
  return *shape;
}

void skip_value(JsonTokens& tokens) {
  std::string_view text;
  bool has_content = false;
  tokens.take_value(text, has_content);
}

bool observe_value(JsonTokens& tokens, Shape& shape, int depth);

bool observe_members(JsonTokens& tokens, Shape& shape, int depth) {
  bool has_values = false;
  size_t next = 0;
  tokens.each_member([&] {
    const std::optional<std::string_view> key = tokens.unescape(JsonTokens::content(tokens.take()));
    tokens.take_colon();
    if (key) {
      const bool in_order = next < shape.members.size() && shape.members[next].key == *key;
      has_values |= observe_value(tokens, in_order ? shape.members[next].shape : shape.member(*key),
                                  depth + 1);
    } else {
      skip_value(tokens);
    }
    ++next;
    return true;
  });
  return has_values;
}

bool observe_elements(JsonTokens& tokens, Shape& shape, int depth) {
  bool has_values = false;
  tokens.each_element([&] {
    has_values |= observe_value(tokens, made(shape.element), depth + 1);
    return true;
  });
  return has_values;
}

// Returns whether the value counted.
bool observe_value(JsonTokens& tokens, Shape& shape, int depth) {
  const auto count = [&](Shape::Kind kind, bool counts = true) {
    shape.counts[std::to_underlying(kind)] += counts ? 1 : 0;
    return counts;
  };
  const char first = tokens.peek();
  if (depth > kMaxColumnDepth || first == 'n') {
    skip_value(tokens);
    return false;
  }
  if (first == '{') return count(Shape::Kind::object, observe_members(tokens, shape, depth));
  if (first == '[') return count(Shape::Kind::list, observe_elements(tokens, shape, depth));
  if (int64_t number = 0; tokens.take_integer(number)) {
    shape.integers_beyond_double +=
        number > kLargestWholeDouble || number < -kLargestWholeDouble ? 1 : 0;
    return count(Shape::Kind::number);
  }

  const std::string_view token = tokens.take();
  if (first == 't' || first == 'f') return count(Shape::Kind::boolean);
  if (first != '"') {
    const bool whole = token.find_first_of(".eE") == std::string_view::npos;
    shape.has_huge_integer |= whole;
    ++(whole ? shape.integers_beyond_double : shape.fractions);
    return count(Shape::Kind::number);
  }
  if (!shape.has_plain_string) {
    const auto time = tokens.unescape(JsonTokens::content(token)).and_then(parse_iso_time);
    shape.has_plain_string = !time || !time->has_zone;
  }
  return count(Shape::Kind::string);
}

}  // namespace

void Shape::observe(std::string_view record) {
  thread_local JsonTokens tokens;
  if (tokens.start(record)) observe_members(tokens, *this, 0);
}

void Shape::merge(const Shape& other) {
  for (size_t kind = 0; kind < counts.size(); ++kind) counts[kind] += other.counts[kind];
  fractions += other.fractions;
  integers_beyond_double += other.integers_beyond_double;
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
