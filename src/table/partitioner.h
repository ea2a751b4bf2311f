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

// Sorts rows into the partitions of one spec. Safe to share between threads.
class Partitioner {
 public:
  // The schema must outlive it. Throws if the spec has a transform that cannot be written.
  Partitioner(const Schema& schema, const PartitionSpec& spec);

  // Copies all rows but those in `dropped`, which ascends. Each partition keeps their order.
  std::vector<PartitionRows> split(const Batch& batch,
                                   std::span<const uint32_t> dropped = {}) const;

 private:
  struct Source {
    std::vector<const Field*> path;
    Transform transform;
    Type result_type;
  };

  std::string key_of(const Partition& partition) const;

  std::vector<Source> sources_;
};

}  // namespace frazil
