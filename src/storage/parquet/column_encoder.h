#pragma once

#include <cstdint>
#include <span>

#include "storage/batch.h"
#include "storage/parquet/compressor.h"
#include "storage/parquet/file_schema.h"
#include "storage/statistics.h"

namespace frazil::parquet {

// One column of a row group, ready for the file.
struct EncodedColumn {
  Buffer<char> pages;
  int64_t uncompressed_bytes = 0;
  int64_t dictionary_bytes = 0;  // Of the page that comes first, if there is one.
  int data_pages = 0;
  ColumnStatistics statistics;
};

// Uses version 1 pages, plain or with a dictionary, which every engine reads on its fastest path.
EncodedColumn encode_column(const Leaf& leaf, std::span<const Batch> batches,
                            Compression compression);

}  // namespace frazil::parquet
