#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"

// Avro's binary encoding of single values.
namespace frazil::avro {

// Throws `invalid_data`. It is out of line, to keep the callers small.
[[noreturn]] void fail_damaged(const char* cause);

// Reads values in turn, and never past the end of its bytes.
class Input {
 public:
  explicit Input(std::string_view bytes = {})
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t remaining() const { return end_ - next_; }

  int64_t read_long() {
    uint64_t bits = read_byte();
    if (bits >= 0x80) {
      bits &= 0x7f;
      uint64_t byte = 0x80;
      for (int shift = 7; byte >= 0x80; shift += 7) {
        if (shift > 63) fail_damaged("a number is too long");
        byte = read_byte();
        bits |= (byte & 0x7f) << shift;
      }
    }
    return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
  }

  int32_t read_int() {
    const int64_t value = read_long();
    if (value != static_cast<int32_t>(value)) fail_damaged("a number is out of range");
    return static_cast<int32_t>(value);
  }

  bool read_bool() { return read_byte() != 0; }

  std::string_view read_fixed(size_t size) {
    if (size > remaining()) fail_cut_short();
    next_ += size;
    return {next_ - size, size};
  }

  std::string_view read_bytes() { return read_fixed(read_long()); }

  template <typename Real>
  Real read_real() {
    return load<Real>(read_fixed(sizeof(Real)).data());
  }

  // Counts the bytes that end a number, a word at a time.
  void skip_longs(size_t count) {
    for (; count >= 8 && remaining() >= 8; next_ += 8) {
      count -= std::popcount(~load<uint64_t>(next_) & 0x8080808080808080);
    }
    while (count > 0) count -= read_byte() < 0x80 ? 1 : 0;
  }

  // The number of items in the next block of an array or map, which is 0 at its end.
  size_t read_item_count() {
    const int64_t stated = read_long();
    if (stated < 0) read_long();  // The block's size in bytes.
    const uint64_t count = stated < 0 ? -static_cast<uint64_t>(stated) : stated;
    if (count > remaining()) fail_cut_short();
    return count;
  }

  template <typename ReadItem>
  void read_items(const ReadItem& read_item) {
    while (size_t count = read_item_count()) {
      for (; count > 0; --count) read_item();
    }
  }

 private:
  [[noreturn]] static void fail_cut_short() { fail_damaged("it is cut short"); }

  uint8_t read_byte() {
    if (next_ == end_) fail_cut_short();
    return *next_++;
  }

  const char* next_;
  const char* end_;
};

class Output {
 public:
  std::string_view view() const { return bytes_.view(); }
  void clear() { bytes_.clear(); }

  void write_long(int64_t value) {
    uint64_t bits = static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
    for (; bits >= 0x80; bits >>= 7) bytes_.push_back(static_cast<char>(bits | 0x80));
    bytes_.push_back(static_cast<char>(bits));
  }

  void write_bool(bool value) { bytes_.push_back(value ? 1 : 0); }
  void write_fixed(std::string_view bytes) { bytes_.append(bytes); }

  void write_bytes(std::string_view bytes) {
    write_long(std::ssize(bytes));
    write_fixed(bytes);
  }

  // Picks the branch of a union of null and one type, and says whether a value must follow.
  bool write_presence(bool present) {
    write_long(present ? 1 : 0);
    return present;
  }

  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      write_bool(value);
    } else if constexpr (std::is_integral_v<T>) {
      write_long(value);
    } else {
      write_bytes(value);
    }
  }

  template <typename T>
  void write(const std::optional<T>& value) {
    if (write_presence(value.has_value())) write(*value);
  }

  template <typename Items, typename WriteItem>
  void write_items(Items&& items, const WriteItem& write_item) {
    if (const auto count = std::ranges::distance(items); count > 0) write_long(count);
    for (const auto& item : items) write_item(item);
    write_long(0);
  }

 private:
  Buffer<char> bytes_;
};

}  // namespace frazil::avro
