#pragma once

#include <memory>

#include "ingest/source.h"

namespace frazil {

// Reads every partition of the topics in `options.sources`, which are kafka:// URIs of one cluster.
std::unique_ptr<Source> open_kafka_source(const IngestOptions& options);

}  // namespace frazil
