#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/data_file.h"
#include "storage/parquet/column_encoder.h"
#include "storage/store.h"

namespace frazil::parquet {

// What all files of one schema and table have in common.
struct FileLayout {
  FileLayout(Schema table_schema, const Properties& properties);

  FileSchema schema;
  Compression compression;
  std::vector<MetricsMode> metrics;  // For each leaf.
};

// Puts encoded row groups into one file. Unless `finish` returns, the file is removed.
class FileWriter {
 public:
  FileWriter(Store& store, std::string path, std::shared_ptr<const FileLayout> layout);

  const FileLayout& layout() const { return *layout_; }
  int64_t size_bytes() const { return file_.size_bytes; }
  int64_t footer_bytes() const { return static_cast<int64_t>(row_groups_.size()); }

  // `columns` has one entry for each leaf of the layout.
  void add_row_group(int64_t rows, std::span<const EncodedColumn> columns);

  // Describes the file, but for its partition.
  DataFile finish();

 private:
  std::shared_ptr<const FileLayout> layout_;
  std::unique_ptr<OutputFile> output_;
  Buffer<char> row_groups_;  // Their footer entries, serialized, which takes a fifth of the memory.
  std::vector<ColumnStatistics> statistics_;
  DataFile file_;
};

}  // namespace frazil::parquet
