#include "base/json_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace frazil {

void append_json_string(std::string_view text, std::string& out) {
  const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  out += '"';
  while (true) {
    const size_t plain = std::ranges::find_if(text, needs_escape) - text.begin();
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
