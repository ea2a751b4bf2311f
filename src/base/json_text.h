#pragma once

#include <string>
#include <string_view>

namespace frazil {

// Appends UTF-8 text as a JSON string, in quotes.
void append_json_string(std::string_view text, std::string& out);

}  // namespace frazil
