#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace frazil {

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_space(char c) {
  return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}
constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
}
constexpr bool is_letter(char c) {
  return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}

// Lowers ASCII letters only.
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

std::string_view trim(std::string_view text);

// The parts between separators, trimmed. Empty text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator);

// The start of UTF-8 text, at most `bytes` long and ending between characters.
std::string_view utf8_prefix(std::string_view text, size_t bytes);

// Removes the first character of valid UTF-8 text, and returns it.
char32_t take_character(std::string_view& text);
void append_character(char32_t character, std::string& text);

// Valid UTF-8 text in lower case, in any script.
std::string fold_case(std::string_view text);

}  // namespace frazil
