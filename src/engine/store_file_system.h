#pragma once

#include <duckdb/common/file_system.hpp>
#include <duckdb/common/open_file_info.hpp>

#include "storage/store.h"

namespace frazil::engine {

// A file that one of our stores has opened. DuckDB reads it when this is the `extended_info` of
// the file that it asks for, whatever the path says. So a path is never taken as a pattern.
struct StoredFile : duckdb::ExtendedOpenFileInfo {
  explicit StoredFile(std::unique_ptr<InputFile> opened);

  std::unique_ptr<InputFile> input;
};

// Serves each `StoredFile`, and leaves other paths, as in `read_csv('x.csv')`, to DuckDB.
duckdb::unique_ptr<duckdb::FileSystem> make_file_system();

}  // namespace frazil::engine
