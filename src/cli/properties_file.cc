#include "cli/properties_file.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/text.h"

namespace frazil::cli {
namespace {

std::string unescape(std::string_view text) {
  constexpr std::string_view kLetters = "nrtf";
  constexpr std::string_view kMeanings = "\n\r\t\f";
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool escaped = text[at] == '\\';
    at += escaped ? 1 : 0;
    if (!escaped || at == text.size()) {
      plain += text.substr(at, 1);
    } else if (const size_t letter = kLetters.find(text[at]); letter != std::string_view::npos) {
      plain += kMeanings[letter];
    } else if (const std::string_view digits = text.substr(at + 1, 4); text[at] == 'u') {
      uint16_t character = 0;
      at += std::from_chars(digits.begin(), digits.end(), character, 16).ptr - digits.begin();
      append_character(character, plain);
    } else {
      plain += text[at];
    }
  }
  return plain;
}

bool is_continued(std::string_view line) {
  return (line.size() - line.find_last_not_of('\\') - 1) % 2 == 1;
}

}  // namespace

std::map<std::string, std::string> parse_properties(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::map<std::string, std::string> properties;
  std::string entry;
  for (const std::string_view line : split(text, '\n')) {
    if (entry.empty() && (line.empty() || line.starts_with('#') || line.starts_with('!'))) continue;
    entry += line;
    if (is_continued(line)) {
      entry.pop_back();
      continue;
    }
    const size_t key_end = std::min(entry.find_first_of("=: \t"), entry.size());
    std::string_view value = trim(std::string_view(entry).substr(key_end));
    if (value.starts_with('=') || value.starts_with(':')) value = trim(value.substr(1));
    properties[entry.substr(0, key_end)] = unescape(value);
    entry.clear();
  }
  return properties;
}

}  // namespace frazil::cli
