#include "base/time.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/time_parse.h"

namespace frazil {
namespace {

std::string read(std::string_view text, DateOrder order = DateOrder::unknown) {
  const auto time = parse_time(text, order);
  return time ? format_timestamp(time->micros) : std::string(explain(time.error()));
}

std::string read_epoch(std::string_view number) {
  const auto time = parse_epoch_time(number);
  return time ? format_timestamp(time->micros) + (time->lost_digits ? "+" : "") : "none";
}

TEST(ParseTime, TakesEverySpellingThatHasOneMeaning) {
  for (const char* text : {
           "2001-01-31T13:47:00Z",
           "2001-01-31 13:47",
           "2001-01-31t13:47:00.000z",
           "2001-01-31T21:47:00+08",
           "2001-01-31T21:47:00+0800",
           "2001-01-31T08:17:00-05:30",
           "2001-01-31 13:47:00,000",
           "2001-01-31 13:47:00 UTC",
           "2001-01-31 13:47:00 +0000 UTC",
           "2001-01-31 14:47:00 +0100 CET",
           "2001-01-31T14:47:00+01:00[Europe/Paris]",
           "  2001/01/31 13:47 ",
           "2001.1.31 13:47",
           "20010131T134700Z",
           "20010131134700",
           "31.01.2001 13:47",
           "31/1/2001 13:47:00",
           "1/31/2001 1:47 PM",
           "1/31/2001, 1:47:00\u202fPM",
           "Jan 31 2001 13:47",
           "Jan 31 2001 1:47 p.m. UTC",
           "200101311347",
           "2001-01-31T19:17:00+5:30",
           "2001-01-31 14:47 Europe/Oslo",
           "January 31st, 2001 at 1:47pm",
           "31-JAN-2001 13:47:00",
           "Wed, 31 Jan 2001 13:47:00 GMT",
           "Wed Jan 31 13:47:00 +0000 2001",
           "Wed Jan 31 2001 14:47:00 GMT+0100 (Central European Time)",
           "31/Jan/2001:06:47:00 -0700",
           "980948820",
           "980948820000",
       }) {
    EXPECT_EQ(read(text), "2001-01-31T13:47:00") << text;
  }
  EXPECT_EQ(read("2001-01-31T24:00:00Z"), "2001-02-01T00:00:00");
  EXPECT_EQ(read("2001-01-31T13Z"), "2001-01-31T13:00:00");
  EXPECT_EQ(read("Jan 31 2001 1 PM"), "2001-01-31T13:00:00");
  EXPECT_EQ(read("2001-01-31"), "2001-01-31T00:00:00");
  EXPECT_EQ(read("05/05/2001 12:05 AM"), "2001-05-05T00:05:00");
  EXPECT_EQ(read("2026-03-01T10:00:00.260514+00:00"), "2026-03-01T10:00:00.260514");
}

TEST(ParseTime, NamesTheCauseWhereThereAreTwoMeanings) {
  EXPECT_EQ(read("01/02/2001"), explain(TimeError::day_or_month_first));
  EXPECT_EQ(read("2026-10-25 02:30 Europe/Oslo"), explain(TimeError::local_time_unclear));
  EXPECT_EQ(read("01/02/03"), explain(TimeError::short_year));
  EXPECT_EQ(read("2001-01-02 10:00 CST"), explain(TimeError::zone_abbreviation));
  EXPECT_EQ(read("01/02/2001", DateOrder::day_first), "2001-02-01T00:00:00");
  EXPECT_EQ(read("01/02/2001", DateOrder::month_first), "2001-01-02T00:00:00");
}

TEST(ParseTime, RefusesWhatIsNoTime) {
  for (const char* text :
       {"", "soon", "2001", "12:30", "2001-02-30", "2001-13-01", "0000-01-01", "2001-01-01T25:00",
        "2001-01-01T10:00:00+", "2001-01-01 13:00 PM", "Jan Feb 3 2001", "1.2.3.4"}) {
    EXPECT_EQ(read(text), "is not a time") << text;
  }
  EXPECT_EQ(read("31/01/2001", DateOrder::month_first), explain(TimeError::other_order));
  EXPECT_EQ(read("20260901120000123"), "is not a time");
}

TEST(ParseTime, ANumbersUnitGoesByItsMagnitude) {
  for (const char* number : {"1788220800.25", "1788220800250", "1788220800250000",
                             "1788220800250000000", "1.78822080025e9"}) {
    EXPECT_EQ(read_epoch(number), "2026-09-01T00:00:00.250") << number;
  }
  EXPECT_EQ(read_epoch("1788220800250000001"), "2026-09-01T00:00:00.250+");
  EXPECT_EQ(read_epoch("-1"), "1969-12-31T23:59:59");
  EXPECT_EQ(read_epoch("0"), "1970-01-01T00:00:00");
  EXPECT_EQ(read_epoch("1e30"), "none");
}

RC_GTEST_PROP(Time, PrintsWhatItReads, ()) {
  const auto micros = *rc::gen::resize(
      100, rc::gen::inRange<int64_t>(-700'000 * kMicrosPerDay, 2'900'000 * kMicrosPerDay));
  RC_ASSERT(parse_iso_time(format_timestamp(micros))->micros == micros);
}

RC_GTEST_PROP(Time, CivilDatesRoundTrip, (int32_t days)) {
  RC_ASSERT(days_from_civil(civil_from_days(days)) == days);
}

}  // namespace
}  // namespace frazil
