#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ingest/kafka/cluster.h"

namespace frazil::kafka {

// Fetches partitions from given offsets, and holds one batch of what came: records, ends of
// partitions and errors, each partition's in order. It never seeks; another fetcher takes over.
class Fetcher {
 public:
  // Partitions are known by their index in `starts` from here on.
  Fetcher(const Config& config, const Offsets& starts);
  ~Fetcher();

  // Adds to the batch what has come, or else comes within `wait_ms`, until the batch is full.
  void gather(int64_t wait_ms);
  bool full() const;

  bool empty() const { return next_ == batch_.size(); }
  const rd_kafka_message_t& front() const { return *batch_[next_]; }
  void pop();

  // The index of a message's partition, or -1.
  int partition_of(const rd_kafka_message_t& message) const;

  // For each partition, the offset after all that was gathered, even if that ends in records that
  // are hidden from readers. Negative if nothing was.
  std::vector<int64_t> gathered_positions();

  // As of the last fetch. Negative before the first.
  int64_t end_of(size_t partition) const;

  void stop(size_t partition);

  Trouble take_trouble() { return client_.take_trouble(); }

 private:
  struct TopicHandle {
    Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle;
    std::vector<int> partitions;  // Their indexes, by number.
  };

  size_t take(size_t most, int64_t wait_ms);

  Client client_;
  Queue queue_;
  PartitionList partitions_;
  std::vector<TopicHandle> topics_;
  std::vector<rd_kafka_topic_t*> fetching_;  // By index; null once stopped.

  std::vector<rd_kafka_message_t*> batch_;
  size_t next_ = 0;
  size_t batch_bytes_ = 0;
};

}  // namespace frazil::kafka
