#include "table/manifests.h"

#include <algorithm>

#include "base/error.h"

namespace frazil {
namespace {

bool has_counts(const ManifestFile& manifest) {
  return manifest.added_files && manifest.existing_files && manifest.deleted_files &&
         manifest.added_rows && manifest.existing_rows && manifest.deleted_rows;
}

void count_entries(const TableVersion& table, ManifestFile& manifest) {
  const std::string bytes = table.store->read(manifest.path);
  EntryCounts counts;
  decode_manifest(bytes, manifest, *table.metadata, without_metrics(),
                  [&](const ManifestEntry& entry) { counts.add(entry); });
  counts.store_in(manifest);
  manifest.size_bytes = std::ssize(bytes);
}

}  // namespace

std::vector<ManifestFile> read_manifest_list(const TableVersion& table, const Snapshot& snapshot) {
  std::vector<ManifestFile> manifests;
  if (snapshot.manifest_list.empty()) {
    // Tables had a single spec when snapshots still listed their manifests.
    for (const std::string& path : snapshot.inline_manifests) {
      manifests.push_back({.path = path, .spec_id = 0, .added_snapshot_id = snapshot.id});
    }
  } else {
    manifests =
        decode_manifest_list(table.store->read(snapshot.manifest_list), snapshot.manifest_list);
  }
  for (ManifestFile& manifest : manifests) {
    if (!has_counts(manifest)) count_entries(table, manifest);
  }
  return manifests;
}

void read_live_entries(const TableVersion& table, const ManifestFile& manifest,
                       const ManifestReadOptions& options,
                       const std::function<void(ManifestEntry&)>& visit) {
  int64_t found = 0;
  decode_manifest(table.store->read(manifest.path), manifest, *table.metadata, options,
                  [&](ManifestEntry& entry) {
                    if (entry.status == EntryStatus::deleted) return;
                    ++found;
                    visit(entry);
                  });
  // An Avro file that is cut between two blocks decodes without complaint.
  if (found < live_files(manifest)) {
    fail(ErrorKind::invalid_data, "the manifest {} is damaged: it holds {} of its {} files",
         manifest.path, found, live_files(manifest));
  }
}

void EntryCounts::add(const ManifestEntry& entry) {
  const auto count = [&](int32_t& files, int64_t& rows) {
    ++files;
    rows += entry.file.record_count;
  };
  switch (entry.status) {
    case EntryStatus::added:
      return count(added_files, added_rows);
    case EntryStatus::existing:
      return count(existing_files, existing_rows);
    case EntryStatus::deleted:
      return count(deleted_files, deleted_rows);
  }
}

void EntryCounts::store_in(ManifestFile& manifest) const {
  manifest.added_files = added_files;
  manifest.existing_files = existing_files;
  manifest.deleted_files = deleted_files;
  manifest.added_rows = added_rows;
  manifest.existing_rows = existing_rows;
  manifest.deleted_rows = deleted_rows;
}

bool PartitionKey::operator<(const PartitionKey& other) const {
  if (spec_id != other.spec_id) return spec_id < other.spec_id;
  return std::ranges::lexicographical_compare(
      values, other.values,
      [](const Value& left, const Value& right) { return compare(left, right) < 0; });
}

}  // namespace frazil
