#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

// Logs go to standard error. Only warnings are shown unless the level is lowered.
namespace frazil::log {

enum class Level { debug, info, warning };

void set_level(Level lowest_shown);
void write(Level level, std::string_view message);

template <typename... Args>
void debug(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::debug, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::info, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::warning, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace frazil::log
