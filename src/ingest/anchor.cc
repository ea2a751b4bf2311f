#include "ingest/anchor.h"

#include <fmt/format.h>

#include "table/retention.h"

namespace frazil {
namespace {

constexpr std::string_view kSnapshotKey = "frazil.ingest.anchor.snapshot-id";
constexpr std::string_view kSequenceKey = "frazil.ingest.anchor.sequence-number";

}  // namespace

void set_anchor(Transaction& transaction, const Snapshot& snapshot) {
  transaction.set_property(std::string(kSnapshotKey), std::to_string(snapshot.id));
  transaction.set_property(std::string(kSequenceKey), std::to_string(snapshot.sequence_number));
}

std::optional<std::string> find_rollback(const TableMetadata& table) {
  if (!table.properties.contains(kSnapshotKey)) return std::nullopt;
  const SnapshotId anchor = get_integer(table.properties, kSnapshotKey, 0);
  const int64_t anchor_sequence = get_integer(table.properties, kSequenceKey, 0);
  const Snapshot* at = table.current_snapshot();
  if (at != nullptr && at->id == anchor) return std::nullopt;

  const Lineage lineage(table.snapshots);
  const Snapshot* anchored = lineage.find(anchor);
  const auto ancestors = at == nullptr ? std::vector<const Snapshot*>() : lineage.ancestors(at->id);
  const auto older = std::ranges::find_if(ancestors, [&](const Snapshot* snapshot) {
    return snapshot->sequence_number <= anchor_sequence;
  });
  if (older != ancestors.end() && (*older)->id == anchor) return std::nullopt;
  // Some expiry also clears the parent's id, so a history that begins anew proves a replacement
  // only while the anchor is still there.
  if (older == ancestors.end() && at != nullptr &&
      (ancestors.back()->parent_id || anchored == nullptr)) {
    return std::nullopt;
  }

  const auto offsets = [](const Snapshot* snapshot) {
    const std::string marks =
        snapshot == nullptr ? "" : get_text(snapshot->summary, "frazil.ingest.marks");
    return marks.empty() ? marks : fmt::format(" (offsets {})", marks);
  };
  const std::string kept = older == ancestors.end()
                               ? ""
                               : fmt::format(" after snapshot {}{}", (*older)->id, offsets(*older));
  return fmt::format("a rollback or replacement removed the rows ingested{} up to snapshot {}{}",
                     kept, anchor, offsets(anchored));
}

}  // namespace frazil
