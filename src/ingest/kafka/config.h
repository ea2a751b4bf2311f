#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frazil/ingest.h"

namespace frazil::kafka {

using Properties = std::map<std::string, std::string>;

// Removes a property, and returns the value that it had.
std::optional<std::string> take(Properties& properties, const std::string& name);

// What to read and how to connect, checked and in librdkafka's spelling.
struct Config {
  std::string brokers;
  std::vector<std::string> topics;
  std::string group;  // Its offsets only show lag.
  Properties properties;

  // librdkafka has no property for a PKCS #12 trust store, so it is handed over as bytes.
  std::string trust_store;
  std::string trust_store_password;

  // How long a run with an end waits for a cluster that has stopped answering.
  int64_t patience_ms = 60'000;
};

// Throws a usage error, which never holds a secret.
Config make_config(const IngestOptions& options);

}  // namespace frazil::kafka
