#include "base/suggest.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.h"

namespace frazil {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (to_lower(c) == to_lower(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view given, std::span<const std::string> known) {
  std::string suggestion;
  size_t too_far = std::max<size_t>(2, given.size() / 4) + 1;
  for (const std::string& name : known) {
    if (const size_t distance = edit_distance(given, name); distance < too_far) {
      too_far = distance;
      suggestion = "; did you mean " + name + "?";
    }
  }
  return suggestion;
}

}  // namespace frazil
