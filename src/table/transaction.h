#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "format/commit.h"
#include "format/data_file.h"
#include "table/retention.h"

namespace frazil {

struct AppendOptions {
  Properties summary;            // Added to the snapshot's summary.
  bool merge_manifests = false;  // Keeps the number of manifests small as files are added.
};

// One attempt at a commit, built up inside `Table::commit`.
class Transaction {
 public:
  // The table as just reloaded, without this transaction's changes.
  const TableMetadata& base() const { return *base_.metadata; }

  void set_property(std::string key, std::string value);
  void remove_property(std::string key);

  // Writes a file that only this attempt refers to. It is deleted if the attempt certainly fails.
  void write_file(std::string location, std::string_view bytes);

  // Makes `schema` current. Its new fields must have ids above `base().last_column_id`. Call it
  // before `append`, whose snapshot records the schema.
  void set_schema(Schema schema);

  // Adds a snapshot on main that holds these files too. With no files it is an empty snapshot.
  Snapshot append(std::span<const DataFile> files, const AppendOptions& options = {});

  // Removes the snapshots and refs that `history.expire.*` and the refs' own settings no longer
  // keep, and returns the snapshots. Once the commit has landed, the files that only they reached
  // are deleted. Does nothing if `gc.enabled` is false.
  std::vector<Snapshot> expire_snapshots(int64_t time_ms);

 private:
  friend class CommitLoop;

  explicit Transaction(const TableVersion& base);

  void require_unmoved(std::string_view ref);

  enum class Outcome { landed, failed, open, unknowable };
  // What `table`, loaded after this attempt was sent, shows of it.
  Outcome outcome_in(const TableMetadata& table) const;

  // Only for an attempt that has certainly not landed, and never will.
  void discard_files() const;

  TableVersion base_;
  TableVersion staged_;  // The base, with this transaction's schema.
  Properties properties_;
  Refs refs_;
  Commit commit_;
  std::vector<Snapshot> added_;
  std::vector<Snapshot> expired_;
  std::vector<std::string> written_;
};

}  // namespace frazil
