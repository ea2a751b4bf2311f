#include "base/decimal.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"

namespace frazil {
namespace {

constexpr int64_t kHugeExponent = 1'000'000'000;

bool take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<Decimal> Decimal::parse(std::string_view text) {
  Decimal number;
  number.negative_ = take(text, '-');
  number.whole_ = take_digits(text);
  if (number.whole_.empty() || (number.whole_.size() > 1 && number.whole_[0] == '0')) {
    return std::nullopt;
  }
  number.spelled_whole_ = text.empty();
  number.point_ = std::ssize(number.whole_);
  if (take(text, '.')) {
    number.fraction_ = take_digits(text);
    if (number.fraction_.empty()) return std::nullopt;
  }
  if (take(text, 'e') || take(text, 'E')) {
    const bool negative = !take(text, '+') && take(text, '-');
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    int64_t exponent = 0;
    for (const char c : digits) exponent = std::min(exponent * 10 + (c - '0'), kHugeExponent);
    number.point_ += negative ? -exponent : exponent;
  }
  if (!text.empty()) return std::nullopt;

  number.last_ = std::ssize(number.whole_) + std::ssize(number.fraction_);
  while (number.last_ > 0 && number.digit(number.last_ - 1) == 0) --number.last_;
  while (number.first_ < number.last_ && number.digit(number.first_) == 0) ++number.first_;
  return number;
}

std::optional<Decimal::Scaled> Decimal::scaled(int scale, int max_digits) const {
  if (first_ == last_) return Scaled{0, true};
  const int64_t end = point_ + scale;
  if (end - first_ > max_digits) return std::nullopt;
  Scaled result{0, last_ <= end};
  for (int64_t i = first_; i < end; ++i)
    result.value = result.value * 10 + (i < last_ ? digit(i) : 0);
  if (negative_) result.value = -result.value;
  return result;
}

int Decimal::digit(int64_t index) const {
  return (index < std::ssize(whole_) ? whole_[index] : fraction_[index - whole_.size()]) - '0';
}

}  // namespace frazil
