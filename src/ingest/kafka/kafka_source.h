#pragma once

#include <memory>

#include "ingest/source.h"

namespace frazil {

inline bool is_kafka_uri(std::string_view source) {
  return source.starts_with("kafka://");
}

// Reads every partition of the topics in `options.sources`, which are kafka:// URIs of one cluster.
std::unique_ptr<Source> open_kafka_source(const IngestOptions& options);

}  // namespace frazil
