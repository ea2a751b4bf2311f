#include "ingest/json/rescued_values.h"

#include <fmt/format.h>

#include "base/string_map.h"
#include "base/text.h"
#include "ingest/json/key_set.h"

namespace frazil {
namespace {

// A long key above many values would otherwise multiply the record's size.
constexpr size_t kMaxSharedKeyBytes = 256;

}  // namespace

size_t RescuedValues::add_key(size_t first, std::string_view key) {
  if (size() - first > 1) key = utf8_prefix(key, kMaxSharedKeyBytes);
  return add_step(first, std::string(".").append(key));
}

size_t RescuedValues::add_index(size_t first, size_t index) {
  return add_step(first, fmt::format("[{}]", index));
}

size_t RescuedValues::add_step(size_t first, std::string_view step) {
  for (size_t i = first; i < values_.size(); ++i) values_[i].path.insert(0, step);
  return values_.size();
}

void RescuedValues::store(Column& map, size_t slot) {
  // Children are in order of field id, and Iceberg numbers a map's key before its value.
  Column& paths = map.children[0];
  Column& texts = map.children[1];
  KeySet taken;
  StringMap<int> repeats;
  for (Entry& entry : values_) {
    const std::string_view path = std::string_view(entry.path).substr(1);
    std::string numbered;
    while (!taken.insert(numbered.empty() ? path : numbered)) {
      numbered = fmt::format("{}#{}", path, ++repeats[entry.path] + 1);
    }
    const size_t at = paths.value_count();
    paths.add_bytes(at, numbered.empty() ? path : numbered);
    texts.add_bytes(at, entry.json);
  }
  map.mark(slot);
  map.lengths.push_back(static_cast<uint32_t>(values_.size()));
}

}  // namespace frazil
