#pragma once

#include <span>
#include <string>
#include <vector>

#include "format/partition.h"
#include "storage/batch.h"

namespace frazil {

struct PartitionRows {
  Partition partition;
  std::string key;  // Equal for equal partitions of one spec.
  Batch rows;
};

// Rows on their way to a writer. Splitting costs a few allocations for each column of each part, so
// rows that are spread thinly over many partitions stay mixed, until the writer has enough of them.
struct SplitRows {
  std::vector<PartitionRows> parts;
  Batch mixed;
};

// Sorts rows into the partitions of one spec. Safe to share between threads.
class Partitioner {
 public:
  // The schema must outlive it. Throws if the spec has a transform that cannot be written.
  Partitioner(const Schema& schema, const PartitionSpec& spec);

  // Copies all rows but those in `dropped`, which ascends. Each partition keeps their order.
  SplitRows split(const Batch& batch, std::span<const uint32_t> dropped = {}) const;

  // Leaves no row mixed.
  std::vector<PartitionRows> split_fully(const Batch& batch) const;

 private:
  struct Source {
    std::vector<const Field*> path;
    Transform transform;
    Type result_type;
  };

  // False, with nothing copied, if there are over `most_parts`.
  bool try_split(const Batch& batch, std::span<const uint32_t> dropped, size_t most_parts,
                 std::vector<PartitionRows>& parts) const;
  std::string key_of(const Partition& partition) const;

  std::vector<Source> sources_;
};

}  // namespace frazil
