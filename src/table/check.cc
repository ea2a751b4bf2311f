#include "table/check.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "storage/parquet/verify.h"
#include "table/manifests.h"
#include "table/retention.h"
#include "table/snapshot_summary.h"
#include "table/unreachable_files.h"

namespace frazil {
namespace {

constexpr size_t kFilesPerBatch = 256;

using Problems = std::vector<std::string>;

bool can_look_inside(const DataFile& file) {
  return equal_ignoring_case(file.format, "parquet") && !file.key_metadata;
}

Problems check_file(Store& store, const DataFile& file) {
  Problems problems;
  try {
    const std::unique_ptr<InputFile> input = store.open(file.path);
    if (input->size() != file.size_bytes) {
      return {fmt::format("{} has {} bytes, but its manifest says {}", file.path, input->size(),
                          file.size_bytes)};
    }
    if (!can_look_inside(file)) return {};
    for (const std::string& problem : parquet::verify_file(*input, file)) {
      problems.push_back(file.path + " " + problem);
    }
  } catch (const Error& error) {
    problems.emplace_back(error.what());
  }
  return problems;
}

struct CheckedManifest {
  std::optional<FileTotals> totals;  // None if it cannot be read.
  Problems problems;
  std::vector<uint32_t> files;  // The live ones, by their place in `Checker::files_`.
};

struct CheckedFile {
  int listings = 0;
  std::string path;
  Problems problems;
};

// First reads all files, and then judges each snapshot by what it reaches.
class Checker {
 public:
  Checker(TableVersion table, ThreadPool& pool) : table_(std::move(table)), pool_(pool) {}

  const std::vector<Snapshot>& snapshots() const { return table_.metadata->snapshots; }

  void read_all() {
    // A file is held against the first entry found for it, which should be the one in use.
    for (const Snapshot& snapshot : snapshots() | std::views::reverse) read_snapshot(snapshot);
    check_waiting_files();
  }

  CheckReport report(const Lineage& still_kept) {
    report_.snapshots = std::ssize(snapshots());
    report_.manifests = std::ssize(manifests_);
    report_.files = std::ssize(files_);
    // From here on only files that are damaged, or may be listed twice, are of interest.
    for (CheckedManifest& manifest : manifests_ | std::views::values) {
      std::erase_if(manifest.files, [&](uint32_t file) {
        return files_[file].listings == 1 && files_[file].problems.empty();
      });
    }
    for (const Snapshot& snapshot : snapshots() | std::views::reverse) {
      if (still_kept.find(snapshot.id)) judge(snapshot);
    }
    return std::move(report_);
  }

 private:
  struct CheckedSnapshot {
    std::vector<const CheckedManifest*> manifests;
    std::string failure;
  };

  void read_snapshot(const Snapshot& snapshot) {
    CheckedSnapshot& checked = snapshots_[snapshot.id];
    try {
      for (const ManifestFile& manifest : read_manifest_list(table_, snapshot)) {
        const auto [entry, is_new] = manifests_.try_emplace(manifest.path);
        if (is_new) read_manifest(manifest, entry->second);
        checked.manifests.push_back(&entry->second);
      }
    } catch (const Error& error) {
      checked.failure = fmt::format("snapshot {}: {}", snapshot.id, error.what());
    }
  }

  void read_manifest(const ManifestFile& manifest, CheckedManifest& checked) {
    try {
      const std::string bytes = table_.store->read(manifest.path);
      EntryCounts counts;
      FileTotals totals;
      decode_manifest(bytes, manifest, *table_.metadata, {}, [&](ManifestEntry& entry) {
        counts.add(entry);
        if (entry.status == EntryStatus::deleted) return;
        totals.add(entry.file);
        checked.files.push_back(note_file(std::move(entry.file)));
      });
      checked.totals = totals;

      // Decoding has checked the size and the counts of files.
      const auto rows = [](const auto& of) {
        return std::array<std::optional<int64_t>, 3>{of.added_rows, of.existing_rows,
                                                     of.deleted_rows};
      };
      if (rows(counts) != rows(manifest)) {
        checked.problems.push_back(fmt::format(
            "{} has {} added, {} existing and {} deleted rows, but its list says {}, {} and {}",
            manifest.path, counts.added_rows, counts.existing_rows, counts.deleted_rows,
            *manifest.added_rows, *manifest.existing_rows, *manifest.deleted_rows));
      }
    } catch (const Error& error) {
      checked.problems.emplace_back(error.what());
    }
  }

  uint32_t note_file(DataFile file) {
    std::string identity(file_identity(file.path));
    // One Puffin file holds the deletion vectors of many data files.
    if (equal_ignoring_case(file.format, "puffin")) {
      identity += " for " + file.referenced_data_file.value_or("");
    }
    const auto [entry, is_new] = places_.try_emplace(std::move(identity), files_.size());
    const uint32_t place = entry->second;
    if (is_new) {
      files_.push_back({.path = file.path});
      report_.size_bytes += file.size_bytes;
      report_.files_checked_by_size_only += can_look_inside(file) ? 0 : 1;
      waiting_.push_back(std::move(file));
      if (waiting_.size() == kFilesPerBatch) check_waiting_files();
    }
    ++files_[place].listings;
    return place;
  }

  void check_waiting_files() {
    const size_t first = files_.size() - waiting_.size();
    pool_.for_each(waiting_.size(), [&](size_t i) {
      files_[first + i].problems = check_file(*table_.store, waiting_[i]);
    });
    waiting_.clear();
  }

  void judge(const Snapshot& snapshot) {
    const CheckedSnapshot& checked = snapshots_[snapshot.id];
    if (!checked.failure.empty()) return add_problem(checked.failure);
    std::optional<FileTotals> totals = FileTotals();
    std::vector<bool> seen(files_.size());
    for (const CheckedManifest* manifest : checked.manifests) {
      for (const std::string& problem : manifest->problems) add_problem(problem);
      if (!manifest->totals) totals.reset();
      if (totals) totals->add(*manifest->totals);
      for (const uint32_t place : manifest->files) {
        CheckedFile& file = files_[place];
        for (const std::string& problem : std::exchange(file.problems, {})) add_problem(problem);
        if (seen[place] && listed_twice_.insert(place).second) {
          add_problem(fmt::format("snapshot {} lists {} twice", snapshot.id, file.path));
        }
        seen[place] = true;
      }
    }
    if (totals) judge_summary(snapshot, *totals);
  }

  void judge_summary(const Snapshot& snapshot, const FileTotals& totals) {
    for (const auto& [key, total] : kSummaryTotals) {
      // A deletion vector counts with its own size there, not that of its file.
      const bool has_vectors = table_.metadata->format_version >= 3 && totals.delete_files > 0;
      if (has_vectors && total == &FileTotals::size_bytes) continue;
      const std::optional<int64_t> recorded = summary_count(snapshot, key);
      if (!recorded || *recorded == totals.*total) continue;
      add_problem(fmt::format("snapshot {} records {} = {}, but its manifests add up to {}",
                              snapshot.id, key, *recorded, totals.*total));
    }
  }

  void add_problem(const std::string& problem) {
    if (reported_.insert(problem).second) report_.problems.push_back(problem);
  }

  TableVersion table_;
  ThreadPool& pool_;
  CheckReport report_;
  std::map<SnapshotId, CheckedSnapshot> snapshots_;
  std::unordered_map<std::string, CheckedManifest> manifests_;
  std::unordered_map<std::string, uint32_t> places_;
  std::vector<CheckedFile> files_;
  std::vector<DataFile> waiting_;  // The last of `files_`, not yet read.
  std::unordered_set<uint32_t> listed_twice_;
  std::unordered_set<std::string> reported_;
};

}  // namespace

CheckReport check_table(Table& table, ThreadPool& pool) {
  Checker checker(table.version(), pool);
  checker.read_all();
  table.refresh();
  return checker.report(Lineage(table.metadata().snapshots));
}

}  // namespace frazil
