#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace frazil {

inline constexpr int64_t kKB = 1024;
inline constexpr int64_t kMB = 1024 * kKB;
inline constexpr int64_t kGB = 1024 * kMB;

// Reads "64MB", "1.5 GiB" or "4096" as bytes, in powers of 1,024. Throws a usage error.
int64_t parse_size(std::string_view text);

// Reads "500ms", "90s", "5m", "6h" or "7d" as milliseconds. Throws a usage error.
int64_t parse_duration_ms(std::string_view text);

std::string format_size(int64_t bytes);   // "12.3 MB"
std::string format_count(int64_t count);  // "1,234,567"

// "1 file", "1,200 files".
std::string format_count(int64_t count, std::string_view noun);

}  // namespace frazil
