#include "ingest/first_records.h"

#include <fmt/ranges.h>

#include <vector>

#include "base/error.h"
#include "base/suggest.h"
#include "base/text.h"

namespace frazil {
namespace {

constexpr size_t kKeysShown = 30;

void list_keys(const Shape& shape, const std::string& prefix, std::vector<std::string>& keys) {
  for (const auto& [key, values] : shape.members) {
    if (values.members.empty()) keys.push_back(prefix + key);
    list_keys(values, prefix + key + ".", keys);
  }
}

std::string describe_keys(std::string_view record, std::string_view wanted) {
  Buffer<char> padded;
  padded.append(record);
  Shape shape;
  shape.observe(padded.view());
  std::vector<std::string> keys;
  list_keys(shape, "", keys);
  if (keys.empty()) return "";
  const std::string suggestion =
      std::ranges::contains(keys, wanted) ? "" : did_you_mean(wanted, keys);
  if (keys.size() > kKeysShown) {
    keys.resize(kKeysShown);
    keys.emplace_back("...");
  }
  return fmt::format(". It has the keys {}{}", fmt::join(keys, ", "), suggestion);
}

}  // namespace

void FirstRecords::add(const Chunk& chunk, const ParsedChunk& parsed) {
  events_ += parsed.events;
  for (const auto& [record, outcome, reason] : parsed.rejections) {
    std::optional<Example>& example =
        outcome.status == RecordOutcome::Status::malformed    ? malformed_
        : outcome.status == RecordOutcome::Status::incomplete ? incomplete_
        : outcome.time_error == TimeError::day_or_month_first ||
                outcome.time_error == TimeError::other_order
            ? ambiguous_
            : without_time_;
    if (example) continue;
    const std::string& stream = chunk.streams[record.stream].name;
    example = {fmt::format("position {} of {}", record.position,
                           stream == "-" ? "standard input" : stream),
               reason, std::string(chunk.text(record))};
  }
}

void FirstRecords::check(const TimeRule& time, bool table_exists) const {
  if (ambiguous_) {
    fail(ErrorKind::usage, "at {}, {}. Say which with --date-order dmy or --date-order mdy",
         ambiguous_->place, ambiguous_->reason);
  }
  if (events_ > 0) return;
  if (without_time_) {
    fail(ErrorKind::usage,
         "no record has a time under --time-field '{}', so nothing was ingested. At {}, {}{}",
         time.field, without_time_->place, without_time_->reason,
         describe_keys(without_time_->text, time.field));
  }
  if (incomplete_) {
    fail(ErrorKind::usage, "no record suits the table, so nothing was ingested. At {}, {}{}",
         incomplete_->place, incomplete_->reason, describe_keys(incomplete_->text, ""));
  }
  if (malformed_ && !table_exists) {
    fail(ErrorKind::invalid_data,
         "no record is a JSON object, so no table was created. At {}, {}: {:?}", malformed_->place,
         malformed_->reason, utf8_prefix(malformed_->text, 80));
  }
}

}  // namespace frazil
