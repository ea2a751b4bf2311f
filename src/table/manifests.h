#pragma once

#include <functional>
#include <vector>

#include "catalog/catalog.h"
#include "format/manifest.h"

namespace frazil {

// A snapshot's manifests, with their counts filled in where version 1 left them out.
std::vector<ManifestFile> read_manifest_list(const TableVersion& table, const Snapshot& snapshot);

// Visits the entries that are not deleted. `visit` may move from them.
void read_live_entries(const TableVersion& table, const ManifestFile& manifest,
                       const ManifestReadOptions& options,
                       const std::function<void(ManifestEntry&)>& visit);

inline ManifestReadOptions without_metrics() {
  return {.metrics_for = std::vector<FieldId>()};
}

inline int64_t live_files(const ManifestFile& manifest) {
  return int64_t{manifest.added_files.value_or(0)} + manifest.existing_files.value_or(0);
}

// A manifest's entries and their rows, by status.
struct EntryCounts {
  int32_t added_files = 0, existing_files = 0, deleted_files = 0;
  int64_t added_rows = 0, existing_rows = 0, deleted_rows = 0;

  void add(const ManifestEntry& entry);
  void store_in(ManifestFile& manifest) const;
};

// A partition of a table, which may have had several specs.
struct PartitionKey {
  int spec_id = 0;
  Partition values;

  static PartitionKey of(const DataFile& file) { return {file.spec_id, file.partition}; }
  bool operator<(const PartitionKey& other) const;
};

}  // namespace frazil
