#pragma once

#include <cstdint>
#include <string>

// Times are counts since 1970-01-01 UTC, in the unit that their name ends with.
namespace frazil {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerHour = 3600 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

int64_t now_ms();

// For measuring intervals: it never steps back.
int64_t steady_ms();

void sleep_ms(int64_t ms);

// Rounds down, also before 1970. The divisor is positive.
constexpr int64_t floor_div(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

struct CivilDate {
  int year = 1970;
  int month = 1;
  int day = 1;
};

// The proleptic Gregorian calendar, over the whole range of Iceberg's dates.
int64_t days_from_civil(CivilDate date);
CivilDate civil_from_days(int64_t days);

std::string format_date(int64_t days);           // "2026-09-01"
std::string format_time_of_day(int64_t micros);  // "12:00:00", with a fraction if there is one
std::string format_timestamp(int64_t micros);    // "2026-09-01T12:00:00.250", without a zone
std::string format_instant_ms(int64_t time_ms);  // "2026-09-01T12:00:00.250Z"

}  // namespace frazil
