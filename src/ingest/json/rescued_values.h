#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/batch.h"

namespace frazil {

// The values of one record that fit no column. A value is added without a path; each level that
// the parser then leaves puts its own step in front, so a record that fits pays nothing for paths.
class RescuedValues {
 public:
  size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  void clear() { values_.clear(); }

  // The text must last until `store`.
  void add(std::string_view json) { values_.push_back({{}, json}); }

  // These put a step before the paths of the values from `first` on, and return `size()`.
  size_t add_key(size_t first, std::string_view key);
  size_t add_index(size_t first, size_t index);

  // Adds them to a map<string, string>. A path that repeats gets "#2", "#3" and so on.
  void store(Column& map, size_t slot);

 private:
  struct Entry {
    std::string path;  // Each key has a dot before it, the first too.
    std::string_view json;
  };

  size_t add_step(size_t first, std::string_view step);

  std::vector<Entry> values_;
};

}  // namespace frazil
