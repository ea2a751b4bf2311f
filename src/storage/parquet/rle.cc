#include "storage/parquet/rle.h"

#include <algorithm>
#include <array>

#include "format/value.h"

namespace frazil::parquet {
namespace {

// Runs are found a block at a time, which vectorizes. A shorter run would save next to nothing.
constexpr size_t kBlock = 32;

void put_varint(uint64_t number, Buffer<char>& out) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

template <typename T>
void pack_group(const T* values, int width, char* out) {
  uint64_t low = 0;
  uint64_t high = 0;
  for (int i = 0; i < 4; ++i) {
    low |= uint64_t{values[i]} << (i * width);
    high |= uint64_t{values[i + 4]} << (i * width);
  }
  using Word = std::conditional_t<sizeof(T) == 1, uint64_t, UInt128>;
  const Word word = low | Word{high} << (4 * width);
  std::memcpy(out, &word, sizeof word);
}

template <typename T>
void pack(std::span<const T> values, int width, Buffer<char>& out) {
  char* to = out.extend((values.size() + 7) / 8 * width);
  for (; values.size() >= 8; values = values.subspan(8), to += width) {
    pack_group(values.data(), width, to);
  }
  if (values.empty()) return;
  std::array<T, 8> last{};
  std::ranges::copy(values, last.begin());
  pack_group(last.data(), width, to);
}

// Whether the block at `at` holds nothing but `value`.
template <typename T>
bool block_repeats(std::span<const T> values, size_t at, T value) {
  if (values.size() - at < kBlock) {
    return std::ranges::all_of(values.subspan(at), [&](T each) { return each == value; });
  }
  T differences = 0;
  for (size_t i = 0; i < kBlock; ++i) differences |= values[at + i] ^ value;
  return differences == 0;
}

template <typename T>
void encode(std::span<const T> values, int width, Buffer<char>& out) {
  for (size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    const T first = values[begin];
    const bool is_run = block_repeats(values, begin, first);
    do {
      end = std::min(end + kBlock, values.size());
    } while (end < values.size() && (is_run ? block_repeats(values, end, first)
                                            : !block_repeats(values, end, values[end])));
    if (is_run) {
      put_varint((end - begin) << 1, out);
      out.append(reinterpret_cast<const char*>(&first), (width + 7) / 8);
    } else {
      put_varint((end - begin + 7) / 8 << 1 | 1, out);
      pack(values.subspan(begin, end - begin), width, out);
    }
  }
}

}  // namespace

void encode_rle(std::span<const uint8_t> values, int width, Buffer<char>& out) {
  encode(values, width, out);
}

void encode_rle(std::span<const uint16_t> values, int width, Buffer<char>& out) {
  encode(values, width, out);
}

void pack_bits(std::span<const uint8_t> values, int width, Buffer<char>& out) {
  pack(values, width, out);
}

}  // namespace frazil::parquet
