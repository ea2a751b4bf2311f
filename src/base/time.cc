#include "base/time.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>

namespace frazil {
namespace {

namespace chrono = std::chrono;

// The calendar repeats every 400 years, which brings any date into std::chrono's range.
constexpr int64_t kYearsPerCycle = 400;
constexpr int64_t kDaysPerCycle = 146'097;

template <typename Clock>
int64_t read_ms() {
  return chrono::floor<chrono::milliseconds>(Clock::now().time_since_epoch()).count();
}

}  // namespace

int64_t now_ms() {
  return read_ms<chrono::system_clock>();
}

int64_t steady_ms() {
  return read_ms<chrono::steady_clock>();
}

void sleep_ms(int64_t ms) {
  std::this_thread::sleep_for(chrono::milliseconds(ms));
}

int64_t days_from_civil(CivilDate date) {
  const chrono::sys_days days =
      chrono::year(static_cast<int>(date.year % kYearsPerCycle)) / date.month / date.day;
  return days.time_since_epoch().count() + date.year / kYearsPerCycle * kDaysPerCycle;
}

CivilDate civil_from_days(int64_t days) {
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days % kDaysPerCycle))};
  return {static_cast<int>(static_cast<int>(date.year()) + days / kDaysPerCycle * kYearsPerCycle),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

std::string format_date(int64_t days) {
  const CivilDate date = civil_from_days(days);
  return fmt::format("{:0{}}-{:02}-{:02}", date.year, date.year < 0 ? 5 : 4, date.month, date.day);
}

std::string format_time_of_day(int64_t micros) {
  const int64_t seconds = micros / kMicrosPerSecond;
  const int64_t fraction = micros % kMicrosPerSecond;
  std::string whole =
      fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (fraction == 0) return whole;
  return fraction % 1000 == 0 ? fmt::format("{}.{:03}", whole, fraction / 1000)
                              : fmt::format("{}.{:06}", whole, fraction);
}

std::string format_timestamp(int64_t micros) {
  const int64_t time_of_day = (micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay;
  return format_date(floor_div(micros, kMicrosPerDay)) + "T" + format_time_of_day(time_of_day);
}

std::string format_instant_ms(int64_t time_ms) {
  return format_timestamp(time_ms * 1000) + "Z";
}

}  // namespace frazil
