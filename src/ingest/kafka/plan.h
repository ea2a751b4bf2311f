#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ingest/kafka/start.h"
#include "ingest/source.h"

namespace frazil::kafka {

using MarksById = std::map<PartitionId, Mark>;

// A mark for the table to take although no record has moved it.
struct Announcement {
  Chunk::Stream stream;
  std::optional<Chunk::Gap> gap;
};

// A broker would not serve this partition from its mark.
struct Refusal {
  PartitionId partition;
  std::string reason;
};

struct Plan {
  struct Span {
    Mark begin;
    int64_t once_end = 0;
    int64_t present_end = 0;
  };

  std::vector<Topic> topics;
  std::map<PartitionId, Span> spans;
  std::vector<Announcement> announcements;
};

// Holds marks against what the cluster has now, to tell what to read of each partition.
class Planner {
 public:
  Planner(const IngestOptions& options, const Config& config, Cluster& cluster);

  // Throws if records are missing, unless the user has accepted that.
  Plan plan(const MarksById& marks, bool table_has_rows, const std::optional<Refusal>& refusal);

 private:
  void choose_beginnings(const std::vector<Topic>& topics, const MarksById& marks,
                         const Ranges& ranges, bool table_has_rows);
  MarksById marks_of(const Topic& topic, const MarksById& marks) const;
  int64_t once_end(const PartitionId& partition, const Topic& topic, const Range& range);
  void report_gaps(const std::vector<Announcement>& announcements) const;

  Cluster& cluster_;
  StartRule start_rule_;
  bool accept_gap_;

  // Neither "latest" nor the end for `once` may move when the pipeline begins again.
  bool first_plan_ = true;
  MarksById beginnings_;
  MarksById once_ends_;
};

}  // namespace frazil::kafka
