#pragma once

#include <string>
#include <vector>

#include "format/data_file.h"
#include "storage/store.h"

namespace frazil::parquet {

// Reads a whole Parquet file, and returns each way in which it is damaged or differs from its
// manifest entry: rows, values and nulls by column, and every page's header and checksum. Each
// message finishes a sentence that begins with the file's name.
std::vector<std::string> verify_file(InputFile& input, const DataFile& expected);

}  // namespace frazil::parquet
