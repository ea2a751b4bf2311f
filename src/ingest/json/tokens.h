#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/text.h"

namespace simdjson::internal {
class dom_parser_implementation;
}

namespace frazil {

// A cursor over the tokens of one JSON object. simdjson finds them, and checks the text's UTF-8 and
// its strings; the caller checks the grammar as it goes. That is twice as fast as simdjson's own
// iterators, which keep state for a random access that ingest never needs.
//
// A method that finds the text malformed returns false, and `problem` then says why.
class JsonTokens {
 public:
  JsonTokens();
  ~JsonTokens();

  // The record needs `Buffer`'s slack behind it. This leaves the cursor on its opening brace.
  bool start(std::string_view record);
  bool at_end() const { return at_ == end_; }

  const char* position() const { return text_ + *at_; }
  char peek() const { return *position(); }
  // The current token, and the spaces after it.
  size_t padded_size() const { return at_[1] - at_[0]; }

  void skip() { ++at_; }
  std::string_view take() {
    std::string_view token(position(), padded_size());
    while (is_space(token.back())) [[unlikely]]
      token.remove_suffix(1);
    skip();
    return token;
  }

  // On an opening brace: calls `member` on each key, which must take the key, its colon and its
  // value. Stops when that returns false.
  [[gnu::always_inline]] bool each_member(auto member) { return each('}', member); }
  // On an opening bracket: calls `element` on each value, likewise.
  [[gnu::always_inline]] bool each_element(auto element) { return each(']', element); }

  // Takes a key, and gives what is between its quotes.
  bool take_key(std::string_view& spelling) {
    if (peek() != '"') return fail("invalid JSON: a key is missing, or not in double quotes");
    spelling = content(take());
    return true;
  }
  bool take_colon() { return text_[*at_++] == ':' || fail("invalid JSON: a colon is missing"); }

  // Takes the current token if it is such a value.
  bool take_integer(int64_t& number);
  bool take_double(double& number);
  bool take_boolean(bool& flag) {
    // Flags are often random, so this does not branch on which it is.
    const char* text = position();
    flag = *text == 't';
    const size_t size = flag ? 4 : 5;
    const uint64_t word = load<uint64_t>(text) & ~(UINT64_MAX << (8 * size));
    const uint64_t expected = flag ? load<uint64_t>("true\0\0\0") : load<uint64_t>("false\0\0");
    if (word != expected || (padded_size() != size && !is_space(text[size]))) return false;
    skip();
    return true;
  }

  // Takes any value, checks it, and gives its text. `has_content` becomes true unless it holds
  // only nulls and empty objects and lists.
  bool take_value(std::string_view& text, bool& has_content);

  static std::string_view content(std::string_view string) {
    return {string.data() + 1, string.size() - 2};
  }

  // A string's text from its content, until the next call. None if an escape is invalid, or is half
  // of a surrogate pair, which JSON allows but UTF-8 cannot hold.
  std::optional<std::string_view> unescape(std::string_view content) {
    return has_escapes_ ? unescape_slowly(content) : content;
  }
  bool check_escapes(std::string_view content);
  bool check_scalar(std::string_view token);

  bool fail(const char* problem) {
    problem_ = problem;
    return false;
  }
  const char* problem() const { return problem_; }

 private:
  [[gnu::always_inline]] bool each(char closer, auto& visit) {
    skip();
    if (peek() == closer) {
      skip();
      return true;
    }
    while (true) {
      if (!visit()) return false;
      // The last token is a closing brace, so only a nested object can run up to the end.
      if (at_end()) [[unlikely]]
        return fail("invalid JSON: the record ends before its object closes");
      const char next = text_[*at_++];
      if (next == closer) return true;
      if (next != ',') [[unlikely]]
        return fail("invalid JSON: a comma is missing, or a bracket is wrong");
    }
  }

  std::optional<std::string_view> unescape_slowly(std::string_view content);
  bool check_value(int depth, bool& has_content);

  const char* text_ = nullptr;
  const uint32_t* at_ = nullptr;
  const uint32_t* end_ = nullptr;
  bool has_escapes_ = false;
  const char* problem_ = "";
  std::unique_ptr<simdjson::internal::dom_parser_implementation> indexer_;
  Buffer<uint8_t> unescaped_;
};

}  // namespace frazil
