#pragma once

#include <charconv>
#include <optional>
#include <string_view>

// For reading spellings such as "bucket[16]" and "decimal(9, 2)".
namespace frazil {

// None unless the whole text is one integer in range.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// What is left of the text without this prefix and suffix. None unless it has both.
inline std::optional<std::string_view> between(std::string_view text, std::string_view prefix,
                                               std::string_view suffix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());
  if (!text.ends_with(suffix)) return std::nullopt;
  text.remove_suffix(suffix.size());
  return text;
}

}  // namespace frazil
