#include "ingest/json/tokens.h"

#include <simdjson.h>

#include <new>

#include "base/decimal.h"

namespace frazil {
namespace {

namespace numbers = simdjson::builtin::numberparsing;

static_assert(Buffer<char>::kSlack >= simdjson::SIMDJSON_PADDING);

constexpr size_t kFirstCapacity = size_t{16} * 1024;

const uint8_t* bytes_at(const char* text) {
  return reinterpret_cast<const uint8_t*>(text);
}

const char* explain(simdjson::error_code error, bool is_object) {
  if (error == simdjson::EMPTY) return "the record is empty";
  if (error == simdjson::UTF8_ERROR) return "the record is not valid UTF-8";
  if (!is_object) return "the record is not a JSON object";
  if (error == simdjson::UNCLOSED_STRING) return "invalid JSON: a string does not close";
  if (error == simdjson::UNESCAPED_CHARS) return "invalid JSON: a string holds a control character";
  return "invalid JSON: the object is cut short, or other text follows it";
}

}  // namespace

JsonTokens::JsonTokens() {
  if (simdjson::get_active_implementation()->create_dom_parser_implementation(kFirstCapacity, 1,
                                                                              indexer_)) {
    throw std::bad_alloc();
  }
}

JsonTokens::~JsonTokens() = default;

bool JsonTokens::start(std::string_view record) {
  if (record.starts_with("\xef\xbb\xbf")) record.remove_prefix(3);
  if (record.size() > indexer_->capacity() && indexer_->set_capacity(2 * record.size()))
    throw std::bad_alloc();
  const simdjson::error_code error =
      indexer_->stage1(bytes_at(record.data()), record.size(), simdjson::stage1_mode::regular);
  text_ = record.data();
  at_ = indexer_->structural_indexes.get();
  end_ = at_ + indexer_->n_structural_indexes;
  has_escapes_ = record.contains('\\');
  if (error == simdjson::SUCCESS && peek() == '{' && text_[end_[-1]] == '}') [[likely]]
    return true;
  return fail(explain(error, trim(record).starts_with('{')));
}

bool JsonTokens::take_integer(int64_t& number) {
  if (numbers::parse_integer(bytes_at(position())).get(number) != simdjson::SUCCESS) return false;
  skip();
  return true;
}

bool JsonTokens::take_double(double& number) {
  if (numbers::parse_double(bytes_at(position())).get(number) != simdjson::SUCCESS) return false;
  skip();
  return true;
}

bool JsonTokens::take_value(std::string_view& text, bool& has_content) {
  const char* start = position();
  if (!check_value(1, has_content)) return false;
  text = trim({start, position()});
  return true;
}

bool JsonTokens::check_value(int depth, bool& has_content) {
  if (depth > 1024) return fail("the record is nested over 1024 levels deep");
  if (peek() == '[') return each_element([&] { return check_value(depth + 1, has_content); });
  if (peek() == '{') {
    return each_member([&] {
      std::string_view key;
      return take_key(key) && check_escapes(key) && take_colon() &&
             check_value(depth + 1, has_content);
    });
  }
  has_content |= peek() != 'n';
  return check_scalar(take());
}

bool JsonTokens::check_scalar(std::string_view token) {
  if (token.front() == '"') return check_escapes(content(token));
  return token == "null" || token == "true" || token == "false" || Decimal::parse(token) ||
         fail("invalid JSON: a value is misspelt or missing");
}

std::optional<std::string_view> JsonTokens::unescape_slowly(std::string_view content) {
  if (!content.contains('\\')) return content;
  uint8_t* start = unescaped_.room_for(content.size());
  const uint8_t* end = indexer_->parse_string(bytes_at(content.data()), start, false);
  if (end == nullptr) return std::nullopt;
  return std::string_view(reinterpret_cast<const char*>(start), end - start);
}

bool JsonTokens::check_escapes(std::string_view content) {
  return !has_escapes_ || !content.contains('\\') ||
         indexer_->parse_wobbly_string(bytes_at(content.data()),
                                       unescaped_.room_for(content.size())) != nullptr ||
         fail("invalid JSON: a string holds an unknown escape");
}

}  // namespace frazil
