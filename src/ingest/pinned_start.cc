#include "ingest/pinned_start.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/locations.h"
#include "ingest/kafka/kafka_source.h"
#include "ingest/marks_file.h"

namespace frazil {

PinnedStart::PinnedStart(const Warehouse& warehouse, const IngestOptions& options)
    : store_(warehouse.store()),
      folder_(
          join_location(join_location(warehouse.catalog()->warehouse(), kStateFolder), "starts")),
      table_(options.table),
      start_(trim(options.kafka.start)) {
  for (const std::string& source : options.sources) {
    if (is_kafka_uri(source)) topics_.insert(source.substr(source.rfind('/') + 1));
  }
}

Marks PinnedStart::recall(const Marks& table_marks) {
  Marks all;
  for (const std::string& topic : topics_) {
    Marks marks;
    try {
      marks = decode_marks(store_.read(location_of(topic)));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_found) continue;
      // A run that was killed while it wrote the file had read nothing yet.
      if (error.kind() != ErrorKind::invalid_data) throw;
    }
    std::erase_if(marks, [&](const auto& mark) { return table_marks.contains(mark.first); });
    if (marks.empty()) {
      store_.discard(location_of(topic));
    } else {
      pinned_.insert(topic);
    }
    if (start_.empty() || start_ == "latest") all.merge(marks);
  }
  return all;
}

bool PinnedStart::pin(const Chunk& first) {
  if (start_ != "latest" || !first.records.empty() || !first.gaps.empty()) return true;
  std::map<std::string, Marks> by_topic;
  for (const Chunk::Stream& stream : first.streams) {
    by_topic[stream.name.substr(0, stream.name.rfind('/'))][stream.name] = stream.end;
  }
  for (const auto& [topic, marks] : by_topic) {
    if (!pinned_.insert(topic).second) continue;
    try {
      store_.write(location_of(topic), encode_marks(marks));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::already_exists) throw;
      return false;
    }
  }
  return true;
}

void PinnedStart::release() {
  for (const std::string& topic : std::exchange(pinned_, {})) store_.discard(location_of(topic));
}

std::string PinnedStart::location_of(std::string_view topic) const {
  const std::string key = fmt::format("{}/{}", table_, topic);
  return fmt::format("{}/{:016x}.json", folder_, XXH3_64bits(key.data(), key.size()));
}

}  // namespace frazil
