#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace frazil::parquet {

// Appends Parquet's mix of runs and bit-packed groups, for values of `width` bits (1 or more).
void encode_rle(std::span<const uint8_t> values, int width, Buffer<char>& out);
void encode_rle(std::span<const uint16_t> values, int width, Buffer<char>& out);

// Appends the values bit-packed, padded to a group of eight.
void pack_bits(std::span<const uint8_t> values, int width, Buffer<char>& out);

}  // namespace frazil::parquet
