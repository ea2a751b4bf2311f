#pragma once

#include "ingest/kafka/config.h"

namespace frazil::kafka {

// Respells the Java client's security settings for librdkafka, and drops those that have no bearing
// on ingest, so that an existing client.properties works. Throws a usage error for one that has no
// counterpart.
void translate_java_settings(Config& config);

}  // namespace frazil::kafka
