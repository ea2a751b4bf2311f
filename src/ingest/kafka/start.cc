#include "ingest/kafka/start.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/time.h"
#include "base/time_parse.h"
#include "base/units.h"
#include "format/spelling.h"

namespace frazil::kafka {
namespace {

constexpr std::string_view kGroupPrefix = "group:";
constexpr std::string_view kChoices =
    "group:NAME (where that consumer group stopped), offsets such as 0:120,1:98, a time such as "
    "2026-09-01T12:00Z, earliest (all that the topic holds) or latest (only new records)";

// A smaller number, which would be a time before 2001, is more likely an offset or a year.
constexpr int64_t kSmallestEpochTime = 1'000'000'000;

// Reads "0:120,1:98" or "clicks/0:120,views/0:7". Nothing if the text has another form.
std::optional<Offsets> parse_offsets(std::string_view text,
                                     const std::vector<std::string>& topics) {
  Offsets offsets;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> halves = split(item, ':');
    if (halves.size() != 2) return std::nullopt;
    const bool names_topic = halves[0].contains('/');
    const auto partition = PartitionId::parse(
        names_topic ? std::string(halves[0]) : fmt::format("{}/{}", topics.front(), halves[0]));
    const auto offset = parse_integer<int64_t>(halves[1]);
    if (!partition || !offset) return std::nullopt;

    if (!names_topic && topics.size() > 1) {
      fail(ErrorKind::usage, "with several topics, --start names each offset's: {}/{}",
           topics.front(), item);
    }
    if (!std::ranges::contains(topics, partition->topic)) {
      fail(ErrorKind::usage, "--start names topic '{}', which is not a source", partition->topic);
    }
    if (!offsets.emplace(*partition, *offset).second) {
      fail(ErrorKind::usage, "--start names {} twice", partition->stream());
    }
  }
  return offsets;
}

int64_t parse_start_time_ms(std::string_view text, DateOrder date_order) {
  const auto time = parse_time(text, date_order);
  if (!time && time.error() != TimeError::not_a_time) {
    fail(ErrorKind::usage, "--start '{}' {}", text, explain(time.error()));
  }
  if (!time || parse_integer<int64_t>(text).value_or(kSmallestEpochTime) < kSmallestEpochTime) {
    fail(ErrorKind::usage, "--start '{}' is none of: {}", text, kChoices);
  }
  // Kafka counts whole milliseconds, and gives negative times other meanings.
  return std::max<int64_t>(0, floor_div(time->micros + 999, 1000));
}

Offsets each(const Ranges& partitions, int64_t Range::* field) {
  Offsets offsets;
  for (const auto& [partition, range] : partitions) offsets[partition] = range.*field;
  return offsets;
}

Offsets resolve_time(int64_t time_ms, const Ranges& partitions, Cluster& cluster) {
  if (time_ms > now_ms()) {
    fail(ErrorKind::usage,
         "--start {} is in the future, where records have no offsets yet; a time without a zone "
         "counts as UTC",
         format_instant_ms(time_ms));
  }
  // The ends were taken before the search, so nothing that arrives meanwhile is passed over.
  Offsets offsets = each(partitions, &Range::end);
  for (const auto& [partition, offset] : cluster.first_offsets_since(partitions, time_ms)) {
    offsets[partition] = std::min(offset, partitions.at(partition).end);
    if (offset > 0 && offset == partitions.at(partition).first) {
      log::warn("{} holds nothing from before {}, so retention may have removed later records too",
                partition.stream(), format_instant_ms(time_ms));
    }
  }
  return offsets;
}

Offsets resolve_offsets(const Offsets& given, const Ranges& partitions) {
  for (const auto& [partition, offset] : given) {
    if (partitions.contains({partition.topic, 0}) && !partitions.contains(partition)) {
      fail(ErrorKind::usage, "--start names partition {}, which topic '{}' does not have",
           partition.number, partition.topic);
    }
  }
  Offsets offsets;
  for (const auto& [partition, range] : partitions) {
    const auto found = given.find(partition);
    if (found == given.end()) {
      fail(ErrorKind::usage,
           "--start must name every partition, but has no offset for {}, which takes {} to {}",
           partition.stream(), range.first, range.end);
    }
    if (found->second < range.first || found->second > range.end) {
      fail(ErrorKind::usage, "--start gives offset {} for {}, which takes {} to {}", found->second,
           partition.stream(), range.first, range.end);
    }
    offsets.insert(*found);
  }
  return offsets;
}

Offsets resolve_group(const std::string& group, const Ranges& partitions, Cluster& cluster) {
  if (const int members = cluster.group_members(group); members > 0) {
    fail(ErrorKind::usage,
         "group '{}' still has {}, so its offsets can move and records would be taken twice; stop "
         "the old pipeline first",
         group, format_count(members, "active member"));
  }
  Offsets offsets = cluster.group_offsets(group, partitions);
  if (offsets.empty()) {
    fail(ErrorKind::usage,
         "group '{}' has no offsets for topic '{}': check its name, or give --start offsets or a "
         "time",
         group, partitions.begin()->first.topic);
  }
  for (const auto& [partition, range] : partitions) {
    // The group may never have read it, or its offset may have expired. Only if it is empty do
    // both lead to the same place.
    if (offsets.try_emplace(partition, range.first).second && range.first < range.end) {
      fail(ErrorKind::usage,
           "group '{}' has no offset for {}, which holds offsets {} to {}, so there is no telling "
           "which of them it took; give --start every partition's offset, as in 0:120,1:98",
           group, partition.stream(), range.first, range.end - 1);
    }
  }
  return offsets;
}

}  // namespace

StartRule StartRule::parse(std::string_view text, const std::vector<std::string>& topics,
                           DateOrder date_order) {
  text = trim(text);
  if (text.empty()) return {};
  if (text == "earliest") return {.kind = Kind::earliest};
  if (text == "latest") return {.kind = Kind::latest};
  if (text.starts_with(kGroupPrefix) && text != kGroupPrefix) {
    return {.kind = Kind::group, .group = std::string(text.substr(kGroupPrefix.size()))};
  }
  if (auto offsets = parse_offsets(text, topics)) {
    return {.kind = Kind::offsets, .offsets = std::move(*offsets)};
  }
  return {.kind = Kind::time, .time_ms = parse_start_time_ms(text, date_order)};
}

Offsets StartRule::resolve(const Ranges& partitions, bool table_has_rows, Cluster& cluster) const {
  switch (kind) {
    case Kind::unstated:
      if (table_has_rows) {
        fail(ErrorKind::usage,
             "the table has rows but no progress for topic '{}', so some of its records may be "
             "there already; say where to begin with --start: {}",
             partitions.begin()->first.topic, kChoices);
      }
      [[fallthrough]];
    case Kind::earliest:
      return each(partitions, &Range::first);
    case Kind::latest:  // An open transaction's records are still to come.
      return each(partitions, &Range::stable_end);
    case Kind::time:
      return resolve_time(time_ms, partitions, cluster);
    case Kind::offsets:
      return resolve_offsets(offsets, partitions);
    case Kind::group:
      return resolve_group(group, partitions, cluster);
  }
  std::unreachable();
}

}  // namespace frazil::kafka
