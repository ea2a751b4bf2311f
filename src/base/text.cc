#include "base/text.h"

#include <algorithm>
#include <bit>
#include <clocale>
#include <cstdint>
#include <cwctype>
#include <ranges>

namespace frazil {

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = to_lower(c);
  return lowered;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, [](char a, char b) { return to_lower(a) == to_lower(b); });
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto part : std::views::split(text, separator))
    parts.push_back(trim(std::string_view(part)));
  return parts;
}

std::string_view utf8_prefix(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (text[bytes] & 0xc0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const int ones = std::countl_one(lead);
  const size_t size = std::clamp<size_t>(ones, 1, text.size());
  char32_t character = lead & (0x7f >> ones);
  for (size_t i = 1; i < size; ++i) character = character << 6 | (text[i] & 0x3f);
  text.remove_prefix(size);
  return character;
}

void append_character(char32_t character, std::string& text) {
  int following = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text +=
      static_cast<char>((following == 0 ? 0 : 0xff80 >> following) | character >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (character >> (6 * following) & 0x3f));
}

std::string fold_case(std::string_view text) {
  static const auto unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr || std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) {
    return to_lower(text);
  }
  std::string folded;
  while (!text.empty()) append_character(towlower_l(take_character(text), unicode), folded);
  return folded;
}

}  // namespace frazil
