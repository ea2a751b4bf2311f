#pragma once

#include <map>
#include <string>
#include <string_view>

namespace frazil::cli {

// Reads a Java properties file, as Kafka's own tools take: comments, continued lines and escapes.
std::map<std::string, std::string> parse_properties(std::string_view text);

}  // namespace frazil::cli
