#pragma once

#include <duckdb/common/multi_file/multi_file_function.hpp>

#include "engine/scan_source.h"

namespace frazil::engine {

// Opens a data file through the table's store. Throws unless it is the file that its manifest
// describes.
duckdb::shared_ptr<duckdb::BaseFileReader> open_data_file(duckdb::ClientContext& context,
                                                          const ScanSource& source,
                                                          const DataFile& file);

// Sets an opened file's reader to yield `columns` of the table, in the rows that pass `filters`.
// Returns false if none can.
bool prepare_data_file(duckdb::ClientContext& context, const ScanSource& source,
                       const DataFile& file, const duckdb::vector<duckdb::ColumnIndex>& columns,
                       const duckdb::TableFilterSet* filters, duckdb::MultiFileReaderData& opened);

}  // namespace frazil::engine
