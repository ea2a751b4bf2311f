#pragma once

#include <parquet_types.h>

#include <string_view>

#include "base/buffer.h"

// Parquet's Thrift structures, and their bytes. Only src/storage/parquet includes this.
namespace frazil::parquet {

inline constexpr std::string_view kMagic = "PAR1";

void serialize(const apache::thrift::TBase& structure, Buffer<char>& out);

// Reads one structure from the start of `bytes`, and returns its size. Throws `invalid_data`.
size_t deserialize(std::string_view bytes, apache::thrift::TBase& structure);

}  // namespace frazil::parquet
