#pragma once

#include <memory>
#include <string>

#include "ingest/source.h"

namespace frazil {

// Reads the files and folders of `options.sources` in turn, or else its pipes.
std::unique_ptr<Source> open_file_source(const IngestOptions& options,
                                         const std::string& warehouse);

}  // namespace frazil
