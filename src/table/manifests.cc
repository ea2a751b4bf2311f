#include "table/manifests.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "format/avro_container.h"
#include "format/damage.h"
#include "table/snapshot_summary.h"

namespace frazil {
namespace {

bool has_counts(const ManifestFile& manifest) {
  return manifest.added_files && manifest.existing_files && manifest.deleted_files &&
         manifest.added_rows && manifest.existing_rows && manifest.deleted_rows;
}

void count_entries(const TableMetadata& table, std::string_view bytes, ManifestFile& manifest) {
  EntryCounts counts;
  decode_manifest(bytes, manifest, table, without_metrics(),
                  [&](const ManifestEntry& entry) { counts.add(entry); });
  counts.store_in(manifest);
}

// Makes up the row that a manifest list would have held.
ManifestFile describe_unlisted(const TableVersion& table, const std::string& path, SnapshotId id) {
  const std::string bytes = table.store->read(path);
  ManifestFile manifest = {.path = path, .size_bytes = std::ssize(bytes), .added_snapshot_id = id};
  // The earliest manifests name no spec, as tables had only spec 0.
  const std::string_view spec_id = decoding(
      "manifest", path, [&] { return avro::ContainerReader(bytes).header("partition-spec-id"); });
  std::from_chars(spec_id.begin(), spec_id.end(), manifest.spec_id);
  count_entries(*table.metadata, bytes, manifest);
  return manifest;
}

}  // namespace

std::vector<ManifestFile> read_manifest_list(const TableVersion& table, const Snapshot& snapshot) {
  std::vector<ManifestFile> manifests;
  if (snapshot.manifest_list.empty()) {
    for (const std::string& path : snapshot.inline_manifests) {
      manifests.push_back(describe_unlisted(table, path, snapshot.id));
    }
  } else {
    manifests =
        decode_manifest_list(table.store->read(snapshot.manifest_list), snapshot.manifest_list);
  }
  // Cut off after its header, another writer's list is a valid empty one.
  if (manifests.empty() && summary_count(snapshot, "total-data-files") > 0 &&
      summary_count(snapshot, "total-records") > 0) {
    fail(ErrorKind::invalid_data,
         "the manifest list {} is damaged: it is empty, but its snapshot has files",
         snapshot.manifest_list);
  }
  for (ManifestFile& manifest : manifests) {
    if (!has_counts(manifest))
      count_entries(*table.metadata, table.store->read(manifest.path), manifest);
  }
  return manifests;
}

void read_live_entries(const TableVersion& table, const ManifestFile& manifest,
                       const ManifestReadOptions& options,
                       const std::function<void(ManifestEntry&)>& visit) {
  decode_manifest(table.store->read(manifest.path), manifest, *table.metadata, options,
                  [&](ManifestEntry& entry) {
                    if (entry.status != EntryStatus::deleted) visit(entry);
                  });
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
