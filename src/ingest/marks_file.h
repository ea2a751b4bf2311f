#pragma once

#include <string>
#include <string_view>

#include "ingest/source.h"

// Marks as a JSON file of Frazil's own.
namespace frazil {

std::string encode_marks(const Marks& marks);

// Throws `invalid_data`, or `unsupported` for a later version.
Marks decode_marks(std::string_view text);

}  // namespace frazil
