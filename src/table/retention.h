#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/table_metadata.h"

namespace frazil {

// Snapshots by id, and the lines of descent between them. The snapshots must outlive it.
class Lineage {
 public:
  explicit Lineage(const std::vector<Snapshot>& snapshots) { add(snapshots); }

  void add(const std::vector<Snapshot>& snapshots);
  void remove(const std::vector<Snapshot>& snapshots);

  // Null if the snapshot has expired.
  const Snapshot* find(SnapshotId id) const;
  const Snapshot* parent_of(const Snapshot& snapshot) const;

  // From `head` itself back to the first snapshot whose parent has expired.
  std::vector<const Snapshot*> ancestors(SnapshotId head) const;

  const std::unordered_map<SnapshotId, const Snapshot*>& snapshots() const { return snapshots_; }

 private:
  std::unordered_map<SnapshotId, const Snapshot*> snapshots_;
};

using Refs = decltype(TableMetadata::refs);

struct Expired {
  std::vector<std::string> refs;
  std::vector<Snapshot> snapshots;  // Oldest first.
};

// What `history.expire.*` and the refs' own settings no longer keep at `time_ms`.
Expired find_expired(const Lineage& lineage, const Refs& refs, const Properties& properties,
                     int64_t time_ms);

}  // namespace frazil
