#pragma once

#include <span>
#include <string>
#include <string_view>

namespace frazil {

// "; did you mean X?" for the known name that `given` is most likely a slip for, or else nothing.
std::string did_you_mean(std::string_view given, std::span<const std::string> known);

}  // namespace frazil
