#include "table/partitioned_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "base/units.h"

namespace frazil {
namespace {

// Smaller batches are joined, since each costs a few allocations for every column.
constexpr int64_t kSmallBatchBytes = 32 * kKB;
constexpr int64_t kMostMixedBytes = 64 * kMB;
// A smaller row group is encoded by one task.
constexpr int64_t kSmallRowGroupBytes = kMB;

}  // namespace

struct PartitionedWriter::Output {
  Partition partition;
  std::vector<Batch> waiting;
  int64_t waiting_bytes = 0;
  std::unique_ptr<parquet::FileWriter> file;
};

struct PartitionedWriter::RowGroup {
  Output* output;
  std::shared_ptr<const parquet::FileLayout> layout;
  std::vector<Batch> batches;
  int64_t memory_bytes;
  std::vector<parquet::EncodedColumn> columns;
  std::vector<Task> tasks;  // Last, so that they end before what they use.

  void encode(size_t leaf) {
    columns[leaf] =
        parquet::encode_column(layout->schema.leaves()[leaf], batches, layout->compression);
  }

  int64_t weight(size_t leaf) const {
    const Column* column = batches.back().find(layout->schema.leaves()[leaf].path);
    return column == nullptr ? 0 : static_cast<int64_t>(column->data.size());
  }
};

PartitionedWriter::PartitionedWriter(const TableVersion& table, ThreadPool& pool,
                                     int64_t memory_bytes)
    : table_(table), pool_(pool), memory_limit_(memory_bytes) {
  const TableMetadata& metadata = *table.metadata;
  const Properties& properties = metadata.properties;
  target_file_bytes_ = get_integer(properties, "write.target-file-size-bytes", 512 * kMB);
  target_row_group_bytes_ =
      std::min(get_integer(properties, "write.parquet.row-group-size-bytes", 128 * kMB),
               target_file_bytes_ / 4);
  data_folder_ = get_text(properties, "write.data.path", metadata.location + "/data");
  while (data_folder_.ends_with('/')) data_folder_.pop_back();
  widen(metadata.schema());
}

PartitionedWriter::~PartitionedWriter() {
  for (const DataFile& file : files_) {
    if (!file.path.empty()) table_.store->discard(file.path);
  }
}

void PartitionedWriter::widen(const Schema& schema) {
  layout_ = std::make_shared<parquet::FileLayout>(schema, table_.metadata->properties);
}

void PartitionedWriter::write(SplitRows rows) {
  for (PartitionRows& part : rows.parts) add(std::move(part));
  if (rows.mixed.rows == 0) return;
  append(rows.mixed, mixed_);
  if (mixed_.memory_bytes() >= std::min(memory_limit_ / 4, kMostMixedBytes)) split_mixed();
}

void PartitionedWriter::split_mixed() {
  const Partitioner partitioner(layout_->schema.schema(), table_.metadata->spec());
  std::vector<PartitionRows> parts = partitioner.split_fully(mixed_);
  mixed_ = {};
  for (PartitionRows& part : parts) add(std::move(part));
}

void PartitionedWriter::add(PartitionRows part) {
  std::unique_ptr<Output>& slot = outputs_[part.key];
  if (!slot) slot = std::make_unique<Output>(std::move(part.partition));
  Output& output = *slot;

  int64_t added = part.rows.memory_bytes();
  const int64_t last = added < kSmallBatchBytes && !output.waiting.empty()
                           ? output.waiting.back().memory_bytes()
                           : INT64_MAX;
  if (last < 4 * kSmallBatchBytes) {
    append(part.rows, output.waiting.back());
    added = output.waiting.back().memory_bytes() - last;
  } else {
    output.waiting.push_back(std::move(part.rows));
  }
  output.waiting_bytes += added;
  waiting_bytes_ += added;

  if (output.waiting_bytes >= row_group_memory()) seal(output);
  if (waiting_bytes_ > memory_limit_ * 3 / 4) seal_largest();
  while (!encoding_.empty() && (waiting_bytes_ + encoding_bytes_ > memory_limit_ ||
                                std::ranges::all_of(encoding_.front()->tasks, &Task::done))) {
    write_oldest();
  }
}

std::vector<DataFile> PartitionedWriter::finish() {
  split_mixed();
  for (auto& [key, output] : outputs_) seal(*output);
  while (!encoding_.empty()) write_oldest();

  std::vector<Output*> open;
  for (auto& [key, output] : outputs_) {
    if (output->file) open.push_back(output.get());
  }
  const size_t closed = files_.size();
  files_.resize(closed + open.size());
  pool_.for_each(open.size(), [&](size_t i) { files_[closed + i] = close(*open[i]); });
  outputs_.clear();
  footer_bytes_ = 0;
  return std::exchange(files_, {});
}

// Half the budget at most, so that one group can fill while another is encoded.
int64_t PartitionedWriter::row_group_memory() const {
  const double by_size = static_cast<double>(target_row_group_bytes_) / file_bytes_per_memory_byte_;
  return static_cast<int64_t>(std::min(by_size, static_cast<double>(memory_limit_) / 2));
}

void PartitionedWriter::seal(Output& output) {
  if (output.waiting.empty()) return;
  RowGroup& group = *encoding_.emplace_back(std::make_unique<RowGroup>(
      &output, layout_, std::exchange(output.waiting, {}), std::exchange(output.waiting_bytes, 0)));
  waiting_bytes_ -= group.memory_bytes;
  encoding_bytes_ += group.memory_bytes;

  const size_t leaves = layout_->schema.leaves().size();
  group.columns.resize(leaves);
  if (group.memory_bytes < kSmallRowGroupBytes) {
    group.tasks.push_back(pool_.submit([&group, leaves] {
      for (size_t leaf = 0; leaf < leaves; ++leaf) group.encode(leaf);
    }));
    return;
  }
  // The heaviest columns go first, so that the threads end together.
  std::vector<std::pair<int64_t, size_t>> order;
  order.reserve(leaves);
  for (size_t leaf = 0; leaf < leaves; ++leaf) order.emplace_back(-group.weight(leaf), leaf);
  std::ranges::sort(order);
  for (const auto& [weight, leaf] : order) {
    group.tasks.push_back(pool_.submit([&group, leaf] { group.encode(leaf); }));
  }
}

void PartitionedWriter::seal_largest() {
  std::vector<Output*> largest;
  largest.reserve(outputs_.size());
  for (auto& [key, output] : outputs_) largest.push_back(output.get());
  std::ranges::sort(largest, std::greater(), &Output::waiting_bytes);
  for (Output* output : largest) {
    if (waiting_bytes_ <= memory_limit_ / 2) break;
    seal(*output);
  }
}

void PartitionedWriter::write_oldest() {
  RowGroup& group = *encoding_.front();
  for (Task& task : group.tasks) task.wait();
  int64_t rows = 0;
  for (const Batch& batch : group.batches) rows += static_cast<int64_t>(batch.rows);
  int64_t bytes = 0;
  for (const parquet::EncodedColumn& column : group.columns) bytes += column.statistics.size_bytes;

  Output& output = *group.output;
  // With thousands of partitions, row groups are small, and the footers that wait add up.
  if (output.file &&
      (&output.file->layout() != group.layout.get() || footer_bytes_ > memory_limit_ / 2 ||
       output.file->size_bytes() + bytes / 2 > target_file_bytes_)) {
    footer_bytes_ -= output.file->footer_bytes();
    files_.push_back(close(output));
  }
  if (!output.file) {
    const std::string folder =
        partition_path(table_.metadata->spec(), table_.metadata->schema(), output.partition);
    output.file =
        std::make_unique<parquet::FileWriter>(*table_.store,
                                              fmt::format("{}/{}{}{}.parquet", data_folder_, folder,
                                                          folder.empty() ? "" : "/", random_uuid()),
                                              group.layout);
  }
  footer_bytes_ -= output.file->footer_bytes();
  output.file->add_row_group(rows, group.columns);
  footer_bytes_ += output.file->footer_bytes();

  file_bytes_per_memory_byte_ =
      static_cast<double>(bytes) / static_cast<double>(group.memory_bytes);
  encoding_bytes_ -= group.memory_bytes;
  encoding_.pop_front();
}

DataFile PartitionedWriter::close(Output& output) const {
  DataFile file = std::exchange(output.file, nullptr)->finish();
  file.spec_id = table_.metadata->default_spec_id;
  file.partition = output.partition;
  return file;
}

}  // namespace frazil
