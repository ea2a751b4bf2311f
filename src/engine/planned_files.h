#pragma once

#include <duckdb/common/multi_file/multi_file_list.hpp>
#include <mutex>

#include "engine/scan_source.h"
#include "table/planner.h"

namespace frazil::engine {

// The data files that may match a filter. They are planned when first asked for, by which time
// the optimizer has pushed its filters down.
class PlannedFiles : public duckdb::MultiFileList {
 public:
  explicit PlannedFiles(std::shared_ptr<const ScanSource> source) : source_(std::move(source)) {}

  const ScanSource& source() const { return *source_; }
  const Expression& filter() const { return filter_; }

  // Adds a condition. Only before the scan starts.
  void narrow(Expression condition);

  // Throws `unsupported` if the files cannot be read rightly.
  const ScanPlan& plan() const;

  duckdb::unique_ptr<MultiFileList> ComplexFilterPushdown(
      duckdb::ClientContext& context, const duckdb::MultiFileOptions& options,
      duckdb::MultiFilePushdownInfo& info,
      duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& filters) const override;
  duckdb::vector<duckdb::OpenFileInfo> GetAllFiles() const override;
  duckdb::FileExpandResult GetExpandResult() const override;
  duckdb::idx_t GetTotalFileCount() const override { return plan().data.size(); }
  duckdb::unique_ptr<duckdb::NodeStatistics> GetCardinality(
      duckdb::ClientContext& context) const override;
  duckdb::unique_ptr<MultiFileList> Copy() const override;

 protected:
  duckdb::OpenFileInfo GetFile(duckdb::idx_t index) const override;

 private:
  std::shared_ptr<const ScanSource> source_;
  Expression filter_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const ScanPlan> plan_;
};

}  // namespace frazil::engine
