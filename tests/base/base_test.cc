#include <gmock/gmock.h>

#include <atomic>
#include <numeric>

#include "base/decimal.h"
#include "base/error.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/units.h"
#include "support/errors.h"

namespace frazil {
namespace {

using testing::FailsWith;

std::string scaled(std::string_view text, int scale, int digits) {
  const auto result = Decimal::parse(text)->scaled(scale, digits);
  return result ? fmt::format("{}{}", result->value, result->exact ? "" : "~") : "too long";
}

TEST(Decimal, ScalesWithoutRounding) {
  EXPECT_EQ(scaled("14.20", 2, 9), "1420");
  EXPECT_EQ(scaled("-14.205", 2, 9), "-1420~");
  EXPECT_EQ(scaled("0.0012e3", 1, 9), "12");
  EXPECT_EQ(scaled("1000", 0, 3), "too long");
  EXPECT_EQ(scaled("0e99999999999", 0, 1), "0");
  EXPECT_EQ(scaled("1e-99999999999", 0, 1), "0~");
  EXPECT_EQ(scaled(std::string(38, '9'), 0, 38), std::string(38, '9'));
}

TEST(Decimal, TakesOnlyJsonNumbers) {
  for (const char* text : {"", "-", "01", "1.", ".5", "+1", "1e", "1e+-2", "0x1", "1 ", "NaN"}) {
    EXPECT_FALSE(Decimal::parse(text)) << text;
  }
}

TEST(Units, ReadSizesAndDurations) {
  EXPECT_EQ(parse_size("1.5 gb"), 1536 * kMB);
  EXPECT_EQ(parse_duration_ms("90s"), 90'000);
  EXPECT_THAT([] { parse_size("-1MB"); }, FailsWith(ErrorKind::usage, "64MB"));
  EXPECT_THAT([] { parse_duration_ms("5"); }, FailsWith(ErrorKind::usage, "90s"));
}

TEST(Text, FoldsCaseInAnyScript) {
  EXPECT_EQ(fold_case("ÉtÉ-Ω-東京-😀"), "été-ω-東京-😀");
}

TEST(ThreadPool, RunsEveryIndexOnceWithAnyNumberOfThreads) {
  for (const int threads : {1, 4}) {
    ThreadPool pool(threads);
    std::vector<int> runs(1000);
    pool.for_each(10, [&](size_t outer) {
      pool.for_each(100, [&](size_t inner) { ++runs[outer * 100 + inner]; });
    });
    EXPECT_THAT(runs, ::testing::Each(1));
  }
}

TEST(ThreadPool, HandsFailuresToTheWaiter) {
  ThreadPool pool(2);
  Task task = pool.submit([] { fail(ErrorKind::io, "broken"); });
  EXPECT_THAT([&] { task.wait(); }, FailsWith(ErrorKind::io, "broken"));
}

TEST(ThreadPool, ADroppedTaskNeverRuns) {
  ThreadPool pool(1);
  bool ran = false;
  std::ignore = pool.submit([&] { ran = true; });
  pool.submit([] {}).wait();
  EXPECT_FALSE(ran);
}

}  // namespace
}  // namespace frazil
