#include "ingest/pinned_start.h"

#define XXH_INLINE_ALL
#include <fmt/ranges.h>
#include <xxhash.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/locations.h"
#include "ingest/kafka/kafka_source.h"
#include "ingest/marks_file.h"

namespace frazil {

PinnedStart::PinnedStart(const Warehouse& warehouse, const IngestOptions& options)
    : store_(warehouse.store()), start_(trim(options.kafka.start)) {
  if (!is_kafka_uri(options.sources.front())) return;
  std::set<std::string> topics;
  for (const std::string& source : options.sources) topics.insert(source.substr(source.rfind('/')));
  const std::string key = fmt::format("{}{}", options.table, fmt::join(topics, ""));
  location_ = join_location(
      warehouse.catalog()->warehouse(),
      fmt::format("{}/starts/{:016x}.json", kStateFolder, XXH3_64bits(key.data(), key.size())));
}

Marks PinnedStart::recall(const Marks& table_marks) {
  if (location_.empty()) return {};
  Marks marks;
  try {
    const std::string text = store_.read(location_);
    exists_ = true;
    marks = decode_marks(text);
  } catch (const Error& error) {
    // A run that was killed while it wrote the file had read nothing yet.
    if (error.kind() != ErrorKind::not_found && error.kind() != ErrorKind::invalid_data) throw;
  }
  if (!start_.empty() && start_ != "latest") return {};
  std::erase_if(marks, [&](const auto& mark) { return table_marks.contains(mark.first); });
  if (marks.empty()) release();
  return marks;
}

void PinnedStart::pin(const Chunk& first) {
  if (start_ != "latest" || exists_ || !first.records.empty() || !first.gaps.empty() ||
      first.streams.empty())
    return;
  Marks marks;
  for (const Chunk::Stream& stream : first.streams) marks[stream.name] = stream.end;
  exists_ = true;
  try {
    store_.write(location_, encode_marks(marks));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::already_exists) throw;  // Else a copy began at the same moment.
  }
}

void PinnedStart::release() {
  if (std::exchange(exists_, false)) store_.discard(location_);
}

}  // namespace frazil
