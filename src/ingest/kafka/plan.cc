#include "ingest/kafka/plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/units.h"

namespace frazil::kafka {
namespace {

struct Resumption {
  int64_t position = 0;
  std::optional<std::string> gap;  // What is missing between the mark and there.
};

// `range` is absent if the topic has no such partition.
Resumption resume_at(const PartitionId& partition, const Mark& mark, const Topic& topic,
                     const std::optional<Range>& range) {
  const bool ids_known = !mark.proof.empty() && !topic.id.empty();
  const Range held = range.value_or(Range{});
  const std::string stream = partition.stream();

  if (ids_known && mark.proof != topic.id) {
    return {held.first,
            fmt::format("topic '{}' was deleted and created again (its id was {} and is {}): what "
                        "the old {} held from offset {} on is gone, and the new one begins at {}",
                        topic.name, mark.proof, topic.id, stream, mark.position, held.first)};
  }
  // A topic never loses a partition, so the broker that was asked has yet to hear of this one.
  if (ids_known && !range) return {mark.position};

  if (mark.position > held.end) {
    const std::string facts = fmt::format("{} was read up to offset {} but now ends at {}", stream,
                                          mark.position, held.end);
    // What is left of the same topic is in the table, and must not be taken again.
    if (ids_known) return {held.end, facts + ": the broker has lost records"};
    return {held.first, facts + ": the topic seems to have been created again"};
  }
  if (mark.position < held.first) {
    return {held.first,
            fmt::format("offsets {} to {} of {} were deleted, by retention or by request, before "
                        "they were read",
                        mark.position, held.first - 1, stream)};
  }
  return {mark.position};
}

bool has_topic(const MarksById& marks, const std::string& topic) {
  const auto first = marks.lower_bound({topic, 0});
  return first != marks.end() && first->first.topic == topic;
}

}  // namespace

Planner::Planner(const IngestOptions& options, const Config& config, Cluster& cluster)
    : cluster_(cluster),
      start_rule_(StartRule::parse(options.kafka.start, config.topics, options.date_order)),
      accept_gap_(options.accept_gap) {}

Plan Planner::plan(const MarksById& marks, bool table_has_rows,
                   const std::optional<Refusal>& refusal) {
  Plan plan{.topics = cluster_.topics()};
  const Ranges ranges = cluster_.ranges(plan.topics);
  choose_beginnings(plan.topics, marks, ranges, table_has_rows);

  for (const Topic& topic : plan.topics) {
    for (const auto& [id, old_mark] : marks_of(topic, marks)) {
      const auto range = ranges.contains(id) ? std::optional(ranges.at(id)) : std::nullopt;
      auto [position, gap] = resume_at(id, old_mark, topic, range);
      // A refused offset that is in range means that the log was cut, and has grown again.
      if (!gap && refusal && refusal->partition == id) {
        gap = fmt::format("the broker has replaced records of {} below offset {}: {}", id.stream(),
                          position, refusal->reason);
      }

      const Mark mark{position, topic.id};
      if (gap) {
        plan.announcements.push_back({{id.stream(), mark}, Chunk::Gap{0, old_mark.position, *gap}});
      } else if (!marks.contains(id)) {
        plan.announcements.push_back({{id.stream(), mark}});
      }
      if (range) plan.spans[id] = {mark, once_end(id, topic, *range), range->end};
    }
  }
  report_gaps(plan.announcements);
  first_plan_ = false;
  return plan;
}

void Planner::choose_beginnings(const std::vector<Topic>& topics, const MarksById& marks,
                                const Ranges& ranges, bool table_has_rows) {
  for (const Topic& topic : topics) {
    if (first_plan_ && start_rule_.kind != StartRule::Kind::unstated &&
        has_topic(marks, topic.name)) {
      log::warn("--start is ignored for topic '{}': an earlier run has set its position",
                topic.name);
    }
  }

  Ranges fresh;
  for (const auto& [id, range] : ranges) {
    if (!has_topic(marks, id.topic) && !has_topic(beginnings_, id.topic)) fresh[id] = range;
  }
  if (fresh.empty()) return;
  for (const auto& [id, offset] : start_rule_.resolve(fresh, table_has_rows, cluster_)) {
    beginnings_[id] = {offset, std::ranges::find(topics, id.topic, &Topic::name)->id};
  }
}

// A mark may have outlasted its partition. A partition without one is new, so it begins at 0.
MarksById Planner::marks_of(const Topic& topic, const MarksById& marks) const {
  MarksById found;
  for (const auto& [id, mark] : has_topic(marks, topic.name) ? marks : beginnings_) {
    if (id.topic == topic.name) found[id] = mark;
  }
  for (int32_t number = 0; number < topic.partitions; ++number) {
    found.try_emplace({topic.name, number}, Mark{0, topic.id});
  }
  return found;
}

// The end that was seen first, unless that is no longer part of the topic.
int64_t Planner::once_end(const PartitionId& partition, const Topic& topic, const Range& range) {
  Mark& end =
      once_ends_.try_emplace(partition, first_plan_ ? range.stable_end : 0, topic.id).first->second;
  if (end.proof != topic.id || end.position > range.end) end = {range.stable_end, topic.id};
  return end.position;
}

void Planner::report_gaps(const std::vector<Announcement>& announcements) const {
  std::string message;
  int64_t others = -1;
  for (const Announcement& announcement : announcements) {
    if (announcement.gap && ++others == 0) message = announcement.gap->reason;
  }
  if (message.empty()) return;
  if (others > 0)
    message += fmt::format(" (gaps in {} too)", format_count(others, "other partition"));

  if (!accept_gap_) {
    fail(ErrorKind::invalid_data,
         "{}; to go on without what is missing, and record that as a dead letter, add --accept-gap",
         message);
  }
  log::warn("{}; going on", message);
}

}  // namespace frazil::kafka
