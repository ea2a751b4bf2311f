#include "table/snapshot_summary.h"

#include <charconv>
#include <set>

#include "table/manifests.h"

namespace frazil {

void FileTotals::add(const DataFile& file) {
  size_bytes += file.size_bytes;
  if (file.content == FileContent::data) {
    ++data_files;
    records += file.record_count;
  } else {
    ++delete_files;
    (file.content == FileContent::position_deletes ? position_deletes : equality_deletes) +=
        file.record_count;
  }
}

void FileTotals::add(const FileTotals& other) {
  for (const auto& [key, total] : kSummaryTotals) this->*total += other.*total;
}

std::optional<int64_t> summary_count(const Snapshot& snapshot, std::string_view key) {
  const auto found = snapshot.summary.find(key);
  if (found == snapshot.summary.end()) return std::nullopt;
  const std::string_view text = found->second;
  int64_t count = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), count);
  if (status != std::errc() || end != text.end() || count < 0) return std::nullopt;
  return count;
}

Properties summarize_append(const Snapshot* parent, std::span<const DataFile> files) {
  FileTotals added;
  std::set<PartitionKey> partitions;
  for (const DataFile& file : files) {
    added.add(file);
    partitions.insert(PartitionKey::of(file));
  }
  Properties summary = {{"operation", "append"},
                        {"engine-name", "frazil"},
                        {"engine-version", FRAZIL_VERSION},
                        {"changed-partition-count", std::to_string(partitions.size())}};
  if (!files.empty()) {
    summary["added-data-files"] = std::to_string(added.data_files);
    summary["added-records"] = std::to_string(added.records);
    summary["added-files-size"] = std::to_string(added.size_bytes);
  }
  for (const auto& [key, total] : kSummaryTotals) {
    const std::optional<int64_t> before = parent ? summary_count(*parent, key) : 0;
    if (before) summary.emplace(key, std::to_string(*before + added.*total));
  }
  return summary;
}

}  // namespace frazil
