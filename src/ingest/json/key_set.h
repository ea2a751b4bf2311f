#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_set>

namespace frazil {

// Finds repeats among the keys of one map, without allocating for a small one. It holds hashes, so
// it may take a new key for a repeat; such a key is rescued, and not lost.
class KeySet {
 public:
  // False if the key is a repeat.
  bool insert(std::string_view key) {
    const size_t hash = std::hash<std::string_view>()(key);
    if (std::ranges::contains(first_.begin(), first_.begin() + count_, hash)) return false;
    if (count_ == first_.size()) return rest_.insert(hash).second;
    first_[count_++] = hash;
    return true;
  }

 private:
  std::array<size_t, 48> first_;
  size_t count_ = 0;
  std::unordered_set<size_t> rest_;
};

}  // namespace frazil
