#include "table/retention.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_set>

#include "base/time.h"

namespace frazil {
namespace {

constexpr int64_t kDefaultMaxSnapshotAgeMs = 5 * kMicrosPerDay / 1000;

}  // namespace

void Lineage::add(const std::vector<Snapshot>& snapshots) {
  for (const Snapshot& snapshot : snapshots) snapshots_.emplace(snapshot.id, &snapshot);
}

void Lineage::remove(const std::vector<Snapshot>& snapshots) {
  for (const Snapshot& snapshot : snapshots) snapshots_.erase(snapshot.id);
}

const Snapshot* Lineage::find(SnapshotId id) const {
  const auto found = snapshots_.find(id);
  return found == snapshots_.end() ? nullptr : found->second;
}

const Snapshot* Lineage::parent_of(const Snapshot& snapshot) const {
  return snapshot.parent_id ? find(*snapshot.parent_id) : nullptr;
}

std::vector<const Snapshot*> Lineage::ancestors(SnapshotId head) const {
  std::vector<const Snapshot*> line;
  // The limit ends a walk through damaged metadata whose parents form a circle.
  for (const Snapshot* at = find(head); at && line.size() < snapshots_.size();
       at = parent_of(*at)) {
    line.push_back(at);
  }
  return line;
}

Expired find_expired(const Lineage& lineage, const Refs& refs, const Properties& properties,
                     int64_t time_ms) {
  const int64_t max_age_ms =
      get_integer(properties, "history.expire.max-snapshot-age-ms", kDefaultMaxSnapshotAgeMs);
  const int64_t min_kept = get_integer(properties, "history.expire.min-snapshots-to-keep", 1);
  const int64_t max_ref_age_ms =
      get_integer(properties, "history.expire.max-ref-age-ms", std::numeric_limits<int64_t>::max());
  const auto age_ms = [&](const Snapshot& snapshot) { return time_ms - snapshot.timestamp_ms; };

  Expired expired;
  std::unordered_set<SnapshotId> kept;
  std::unordered_set<SnapshotId> on_a_branch;
  for (const auto& [name, ref] : refs) {
    const Snapshot* head = lineage.find(ref.snapshot_id);
    if (name != kMainBranch &&
        (!head || age_ms(*head) > ref.max_ref_age_ms.value_or(max_ref_age_ms))) {
      expired.refs.push_back(name);
      continue;
    }
    kept.insert(ref.snapshot_id);
    if (ref.is_tag) continue;

    int64_t wanted = ref.min_snapshots_to_keep ? *ref.min_snapshots_to_keep : min_kept;
    bool keeping = true;
    for (const Snapshot* snapshot : lineage.ancestors(ref.snapshot_id)) {
      keeping = keeping &&
                (wanted-- > 0 || age_ms(*snapshot) <= ref.max_snapshot_age_ms.value_or(max_age_ms));
      if (keeping) kept.insert(snapshot->id);
      on_a_branch.insert(snapshot->id);
    }
  }

  for (const auto& [id, snapshot] : lineage.snapshots()) {
    // A young snapshot on no branch may be staged, or wanted again after a rollback.
    const bool may_be_wanted = !on_a_branch.contains(id) && age_ms(*snapshot) <= max_age_ms;
    if (!kept.contains(id) && !may_be_wanted) expired.snapshots.push_back(*snapshot);
  }
  std::ranges::sort(expired.snapshots, {}, [](const Snapshot& snapshot) {
    return std::tuple(snapshot.sequence_number, snapshot.timestamp_ms);
  });
  return expired;
}

}  // namespace frazil
