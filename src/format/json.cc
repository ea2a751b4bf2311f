#include "format/json.h"

#include <simdjson.h>

#include <bit>
#include <utility>

#include "base/error.h"

namespace frazil {
namespace {

namespace dom = simdjson::dom;

// Java's parser takes no more.
constexpr int kMaxDepth = 1000;

dom::element unwrap(std::array<uint64_t, 2> handle) {
  return std::bit_cast<dom::element>(handle);
}

std::array<uint64_t, 2> wrap(dom::element element) {
  return std::bit_cast<std::array<uint64_t, 2>>(element);
}

template <typename T>
T expect(dom::element element, std::string_view name, std::string_view expected) {
  T value{};
  if (element.get(value) != simdjson::SUCCESS) {
    fail(ErrorKind::invalid_data, "'{}' is not {}", name, expected);
  }
  return value;
}

}  // namespace

bool is_valid_utf8(std::string_view text) {
  return simdjson::validate_utf8(text);
}

bool Json::is_null() const {
  return unwrap(handle_).is_null();
}

bool Json::is_text() const {
  return unwrap(handle_).is_string();
}

bool Json::is_array() const {
  return unwrap(handle_).is_array();
}

std::string_view Json::text() const {
  return expect<std::string_view>(unwrap(handle_), name_, "a string");
}

template <typename T>
T Json::as() const {
  if constexpr (std::is_same_v<T, bool>) {
    return expect<bool>(unwrap(handle_), name_, "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    const auto number = expect<int64_t>(unwrap(handle_), name_, "an integer");
    if (!std::in_range<T>(number)) fail(ErrorKind::invalid_data, "'{}' is out of range", name_);
    return static_cast<T>(number);
  } else {
    return T(text());
  }
}

template bool Json::as() const;
template int32_t Json::as() const;
template int64_t Json::as() const;
template std::string_view Json::as() const;
template std::string Json::as() const;

std::string Json::dump() const {
  return simdjson::minify(unwrap(handle_));
}

std::optional<Json> Json::find(std::string_view key) const {
  for (const auto [name, value] : expect<dom::object>(unwrap(handle_), name_, "an object")) {
    if (name == key && !value.is_null()) return Json(wrap(value), name);
  }
  return std::nullopt;
}

Json Json::at(std::string_view key) const {
  const std::optional<Json> member = find(key);
  if (!member) fail(ErrorKind::invalid_data, "'{}' is missing", key);
  return *member;
}

std::vector<Json> Json::elements() const {
  const auto array = expect<dom::array>(unwrap(handle_), name_, "an array");
  std::vector<Json> items;
  items.reserve(array.size());
  for (const dom::element item : array) items.push_back({wrap(item), name_});
  return items;
}

void Json::for_each_member(const std::function<void(std::string_view, const Json&)>& visit) const {
  for (const auto [name, value] : expect<dom::object>(unwrap(handle_), name_, "an object")) {
    visit(name, Json(wrap(value), name));
  }
}

struct JsonDocument::State {
  dom::parser parser;
  dom::element root;
};

JsonDocument::JsonDocument(std::string_view text) : state_(std::make_unique<State>()) {
  if (text.empty()) fail(ErrorKind::invalid_data, "its JSON is empty");
  if (const auto error = state_->parser.parse(text.data(), text.size()).get(state_->root)) {
    fail(ErrorKind::invalid_data, "its JSON does not parse ({})", simdjson::error_message(error));
  }
}

JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const {
  return {wrap(state_->root), "the document"};
}

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  out_.push_back(':');
  needs_comma_ = false;
  return *this;
}

void JsonWriter::raw(std::string_view json) {
  separate();
  out_.append(json);
}

std::string JsonWriter::finish() const {
  if (!is_valid_utf8(out_.view())) {
    fail(ErrorKind::usage, "a name, path or property is not valid UTF-8, which Iceberg requires");
  }
  return std::string(out_.view());
}

void JsonWriter::separate() {
  if (std::exchange(needs_comma_, true)) out_.push_back(',');
}

void JsonWriter::open(char bracket) {
  if (++depth_ > kMaxDepth) {
    fail(ErrorKind::usage, "the schema is nested too deeply for other engines to read");
  }
  separate();
  out_.push_back(bracket);
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  --depth_;
  out_.push_back(bracket);
  needs_comma_ = true;
}

void JsonWriter::integer(int64_t number) {
  const fmt::format_int digits(number);
  raw({digits.data(), digits.size()});
}

void JsonWriter::text(std::string_view text) {
  constexpr size_t kLongestEscape = 6;
  separate();
  char* const start = out_.room_for(text.size() * kLongestEscape + 2);
  char* next = start;
  *next++ = '"';
  for (const char c : text) {
    if (static_cast<uint8_t>(c) < ' ') [[unlikely]] {
      next = fmt::format_to(next, "\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') [[unlikely]]
      *next++ = '\\';
    *next++ = c;
  }
  *next++ = '"';
  out_.advance(next - start);
}

}  // namespace frazil
