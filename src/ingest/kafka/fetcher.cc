#include "ingest/kafka/fetcher.h"

#include "base/error.h"
#include "base/units.h"

namespace frazil::kafka {
namespace {

constexpr size_t kBatchBytes = 4 * kMB;
constexpr size_t kBytesPerMessage = 256;  // librdkafka's own, roughly.
constexpr size_t kMessagesPerCall = 512;

}  // namespace

// The partition-level consumer needs no group, so neither a coordinator nor a right to one.
Fetcher::Fetcher(const Config& config, const Offsets& starts)
    : client_(config), queue_(rd_kafka_queue_new(client_.get())), partitions_(to_list(starts)) {
  for (const auto& [partition, offset] : starts) {
    if (topics_.empty() || partition.topic != rd_kafka_topic_name(topics_.back().handle.get())) {
      topics_.emplace_back().handle.reset(
          rd_kafka_topic_new(client_.get(), partition.topic.c_str(), nullptr));
    }
    TopicHandle& topic = topics_.back();
    if (!topic.handle ||
        rd_kafka_consume_start_queue(topic.handle.get(), partition.number, offset, queue_.get())) {
      const char* cause = rd_kafka_err2str(rd_kafka_last_error());
      for (size_t started = 0; started < fetching_.size(); ++started) stop(started);
      fail(ErrorKind::io, "cannot read {} from offset {}: {}", partition.stream(), offset, cause);
    }
    topic.partitions.resize(partition.number + 1, -1);
    topic.partitions.back() = static_cast<int>(fetching_.size());
    fetching_.push_back(topic.handle.get());
  }
}

Fetcher::~Fetcher() {
  while (!empty()) pop();
  for (size_t partition = 0; partition < fetching_.size(); ++partition) stop(partition);
}

size_t Fetcher::take(size_t most, int64_t wait_ms) {
  const size_t held = batch_.size();
  batch_.resize(held + most);
  const ssize_t count =
      rd_kafka_consume_batch_queue(queue_.get(), static_cast<int>(wait_ms), &batch_[held], most);
  batch_.resize(held + std::max<ssize_t>(count, 0));
  for (const rd_kafka_message_t* message : std::span(batch_).subspan(held)) {
    batch_bytes_ += message->len + message->key_len + kBytesPerMessage;
  }
  return batch_.size() - held;
}

void Fetcher::gather(int64_t wait_ms) {
  // A call waits until it has all that it asks for, however large, so only one is waited for.
  if (full() || take(1, wait_ms) == 0) return;
  while (!full() && take(kMessagesPerCall, 0) > 0) {
  }
}

bool Fetcher::full() const {
  return batch_bytes_ >= kBatchBytes;
}

void Fetcher::pop() {
  rd_kafka_message_destroy(batch_[next_++]);
  if (!empty()) return;
  batch_.clear();
  next_ = batch_bytes_ = 0;
}

int Fetcher::partition_of(const rd_kafka_message_t& message) const {
  const auto number = static_cast<size_t>(message.partition);
  for (const TopicHandle& topic : topics_) {
    if (topic.handle.get() == message.rkt && number < topic.partitions.size()) {
      return topic.partitions[number];
    }
  }
  return -1;
}

std::vector<int64_t> Fetcher::gathered_positions() {
  rd_kafka_position(client_.get(), partitions_.get());
  std::vector<int64_t> positions;
  positions.reserve(partitions_->cnt);
  for (const auto& partition : std::span(partitions_->elems, partitions_->cnt)) {
    positions.push_back(partition.offset);
  }
  return positions;
}

int64_t Fetcher::end_of(size_t partition) const {
  const rd_kafka_topic_partition_t& id = partitions_->elems[partition];
  int64_t first = -1;
  int64_t end = -1;
  rd_kafka_get_watermark_offsets(client_.get(), id.topic, id.partition, &first, &end);
  return end;
}

void Fetcher::stop(size_t partition) {
  if (rd_kafka_topic_t* topic = std::exchange(fetching_[partition], nullptr)) {
    rd_kafka_consume_stop(topic, partitions_->elems[partition].partition);
  }
}

}  // namespace frazil::kafka
