#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "storage/batch.h"
#include "storage/parquet/file_schema.h"

namespace frazil::parquet {

// The definition and repetition levels of one page: an entry for each value, null and empty list.
class Levels {
 public:
  explicit Levels(const Leaf& leaf) : leaf_(leaf) {}

  void add(const Batch& batch);

  size_t entries() const { return definitions_.size(); }

  // Appends them as a version 1 data page begins, and starts anew.
  void flush(Buffer<char>& page);

 private:
  void add_presence(const Column& column, size_t first, uint8_t slot_level);
  void expand(const Column& list, size_t first, uint8_t list_level, uint8_t repetition);

  const Leaf& leaf_;
  Buffer<uint8_t> definitions_;
  Buffer<uint8_t> repetitions_;
  Buffer<uint8_t> before_;
};

}  // namespace frazil::parquet
