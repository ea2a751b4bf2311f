#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ingest/kafka/cluster.h"

namespace frazil::kafka {

// Where a topic's first ingest into a table begins, as --start gives it.
struct StartRule {
  enum class Kind { unstated, earliest, latest, time, offsets, group };

  Kind kind = Kind::unstated;
  int64_t time_ms = 0;
  Offsets offsets;
  std::string group;

  // Throws a usage error.
  static StartRule parse(std::string_view text, const std::vector<std::string>& topics,
                         DateOrder date_order);

  // An offset for each of the partitions. Throws rather than guess at one. A group's offsets may
  // lie outside their ranges, as a table's marks may.
  Offsets resolve(const Ranges& partitions, bool table_has_rows, Cluster& cluster) const;
};

}  // namespace frazil::kafka
