#include "base/json_text.h"

#include <fmt/format.h>

#include <cstdint>
#include <cstring>

namespace frazil {
namespace {

// How many bytes at the start need no escape. Looks at eight at a time.
size_t plain_prefix(std::string_view text) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const auto any_below = [](uint64_t word, uint64_t limit) {
    return (word - kOnes * limit) & ~word & kOnes * 0x80;
  };
  size_t plain = 0;
  for (uint64_t word = 0; plain + sizeof word <= text.size(); plain += sizeof word) {
    std::memcpy(&word, text.data() + plain, sizeof word);
    if ((any_below(word, ' ') | any_below(word ^ kOnes * '"', 1) |
         any_below(word ^ kOnes * '\\', 1)) != 0) {
      break;
    }
  }
  const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  while (plain < text.size() && !needs_escape(text[plain])) ++plain;
  return plain;
}

}  // namespace

void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    const size_t plain = plain_prefix(text);
    out += text.substr(0, plain);
    if (plain == text.size()) break;
    switch (const char c = text[plain]) {
      case '"':
        out += "\\\"";
        break;
      case '\\':
        out += "\\\\";
        break;
      case '\n':
        out += "\\n";
        break;
      case '\r':
        out += "\\r";
        break;
      case '\t':
        out += "\\t";
        break;
      default:
        out += fmt::format("\\u{:04x}", static_cast<int>(c));
    }
    text.remove_prefix(plain + 1);
  }
  out += '"';
}

}  // namespace frazil
