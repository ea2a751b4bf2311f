#pragma once

#include <span>
#include <string>

#include "format/commit.h"
#include "format/data_file.h"

namespace frazil {

struct AppendOptions {
  Properties summary;            // Added to the snapshot's summary.
  bool merge_manifests = false;  // Keeps the number of manifests small as files are added.
};

// One attempt at a commit, built up inside `Table::commit`.
class Transaction {
 public:
  // The table as just reloaded, without this transaction's changes.
  const TableMetadata& base() const;

  void set_property(std::string key, std::string value);
  void remove_property(std::string key);

  // Makes `schema` current. Its new fields must have ids above `base().last_column_id`.
  void set_schema(Schema schema);

  // Adds a snapshot on main that holds these files too. With no files it is an empty snapshot.
  Snapshot append(std::span<const DataFile> files, const AppendOptions& options = {});

  // Removes the snapshots and refs that `history.expire.*` and the refs' own settings no longer
  // keep, and returns the snapshots. Once the commit has landed, the files that only they reached
  // are deleted. Does nothing if `gc.enabled` is false.
  std::vector<Snapshot> expire_snapshots(int64_t time_ms);
};

}  // namespace frazil
