#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace frazil {

// A number as JSON spells it, of any size, read without rounding. It refers to the parsed text.
class Decimal {
 public:
  static std::optional<Decimal> parse(std::string_view text);

  // Whether it was written without a point or an exponent.
  bool spelled_whole() const { return spelled_whole_; }

  // From the first digit that is not zero to the last.
  int64_t significant_digits() const { return last_ - first_; }

  // Before the point: 3 for 123.4, and -1 for 0.05.
  int64_t whole_digits() const { return first_ == last_ ? 0 : point_ - first_; }

  struct Scaled {
    __extension__ __int128 value;
    bool exact;
  };

  // The number times 10^scale, cut to a whole one. None if that has over `max_digits` (up to 38).
  std::optional<Scaled> scaled(int scale, int max_digits) const;

 private:
  int digit(int64_t index) const;

  std::string_view whole_;
  std::string_view fraction_;
  // Places among the digits of `whole_` and `fraction_` together.
  int64_t first_ = 0;
  int64_t last_ = 0;
  int64_t point_ = 0;
  bool negative_ = false;
  bool spelled_whole_ = true;
};

}  // namespace frazil
