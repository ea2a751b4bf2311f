#include "base/log.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "base/time.h"

namespace frazil::log {
namespace {

constexpr std::array kLevelNames = {"debug", "info", "warning"};

std::atomic<Level> lowest_level = Level::warning;

}  // namespace

void set_level(Level lowest_shown) {
  lowest_level = lowest_shown;
}

void write(Level level, std::string_view message) {
  if (level < lowest_level) return;
  // On a terminal a message first erases the progress line; in a log file it needs its time.
  const std::string prefix = isatty(STDERR_FILENO) ? "\r\033[K" : format_instant_ms(now_ms()) + " ";
  const std::string line =
      fmt::format("{}{}: {}\n", prefix, kLevelNames[std::to_underlying(level)], message);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace frazil::log
