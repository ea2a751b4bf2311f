#include "ingest/kafka/kafka_source.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/time.h"
#include "ingest/kafka/fetcher.h"
#include "ingest/kafka/plan.h"

namespace frazil::kafka {
namespace {

constexpr int64_t kNoEnd = std::numeric_limits<int64_t>::max();
constexpr int64_t kStopCheckMs = 100;

// How long a batch that is not full waits for more, which limits the questions to the cluster.
constexpr int64_t kLingerMs = 200;
constexpr int64_t kLingerOnceMs = 20;
constexpr int64_t kLingerEmptyMs = 2000;

// Confluent's serializers put a zero byte and a schema id first. Where no JSON object follows, as
// with Avro, the dead letter needs them.
std::string_view without_framing(std::string_view value) {
  constexpr size_t kFramingBytes = 5;
  const bool framed = value.size() > kFramingBytes && value[0] == '\0' &&
                      trim(value.substr(kFramingBytes)).starts_with('{');
  return framed ? value.substr(kFramingBytes) : value;
}

// Whether librdkafka will fetch the same records again. After other errors it may skip them.
bool is_passing(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
      return true;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
      return false;
    default:
      return code >= RD_KAFKA_RESP_ERR_UNKNOWN;  // The broker's errors, rather than our side's.
  }
}

// Records carry no topic id, and librdkafka reads on at its old offsets in a topic that was created
// again. So a batch is handed on only after the cluster, asked since the batch came, has shown the
// same topics. Every chunk is then good to commit, even if the cluster has gone by that time.
class KafkaSource final : public Source {
 public:
  explicit KafkaSource(const IngestOptions& options)
      : config_(make_config(options)),
        once_(options.kafka.once),
        stop_(options.stop),
        watchdog_(config_.brokers, once_ ? std::optional(config_.patience_ms) : std::nullopt),
        cluster_(config_, watchdog_, stop_),
        planner_(options, config_, cluster_) {}

  MarkHome mark_home() const override { return MarkHome::properties; }

  void start(const Marks& marks, bool table_has_rows) override {
    marks_.clear();
    for (const auto& [stream, mark] : marks) {
      const auto id = PartitionId::parse(stream);
      if (id && std::ranges::contains(config_.topics, id->topic)) marks_[*id] = mark;
    }
    restart(table_has_rows, std::nullopt);
  }

  State read(Chunk& chunk, int64_t wait_ms) override {
    if (fault_) handle_fault();
    const int64_t deadline_ms = steady_ms() + wait_ms;
    ++chunk_number_;
    announce(chunk);

    while (fetcher_ && !fault_ && !finished() && !is_full(chunk)) {
      if (phase_ == Phase::handing_on) {
        hand_on(chunk);
        continue;
      }
      const Phase before = phase_;
      const int64_t left_ms = std::clamp<int64_t>(deadline_ms - steady_ms(), 0, kStopCheckMs);
      // What is in the chunk leaves before any step that may throw.
      if (!chunk.streams.empty()) break;
      phase_ == Phase::gathering ? gather(left_ms) : confirm(left_ms);
      if (phase_ == before && (left_ms == 0 || stop_.stop_requested())) break;
    }

    for (const Partition& partition : partitions_) {
      if (partition.chunk_number == chunk_number_) {
        chunk.streams[partition.stream].end.position = partition.mark.position;
      }
    }
    if (!fetcher_ || finished()) return State::ended;
    return chunk.streams.empty() && !fault_ ? State::idle : State::more;
  }

  void after_commit(const Marks& moved) override {
    Offsets offsets;
    for (const Partition& partition : partitions_) {
      const auto found = moved.find(partition.id.stream());
      if (found != moved.end()) offsets[partition.id] = found->second.position;
    }
    if (!config_.group.empty()) cluster_.publish(offsets);
  }

  void report(IngestProgress& progress) const override {
    if (!fetcher_) return;
    int64_t lag = 0;
    for (size_t index = 0; index < partitions_.size(); ++index) {
      const Partition& partition = partitions_[index];
      const int64_t end =
          once_ ? partition.stop_at : std::max(partition.end_at_start, fetcher_->end_of(index));
      lag += std::max<int64_t>(0, end - partition.mark.position);
    }
    progress.lag_records = lag;
  }

 private:
  enum class Phase { gathering, confirming, handing_on };

  struct Partition {
    PartitionId id;
    Mark mark;  // After all that was handed on.
    int64_t stop_at = kNoEnd;
    int64_t end_at_start = 0;
    uint64_t chunk_number = 0;  // The last chunk that listed it,
    uint32_t stream = 0;        // and where.
  };

  // What ended a batch. It is dealt with once the records before it have left in a chunk.
  struct Fault {
    rd_kafka_resp_err_t code;  // No error if the topics have changed.
    int partition = -1;
    std::string text;
  };

  static bool is_full(const Chunk& chunk) { return chunk.bytes.size() >= Chunk::kTargetBytes; }
  bool finished() const { return once_ && unfinished_ == 0; }

  // Leaves no fetcher if a stop is requested meanwhile.
  void restart(bool table_has_rows, const std::optional<Refusal>& refusal) {
    fetcher_.reset();
    fault_.reset();
    partitions_.clear();
    announcements_.clear();
    Plan plan;
    try {
      plan = planner_.plan(marks_, table_has_rows, refusal);
    } catch (const Stopped&) {
      return;
    }
    topics_ = std::move(plan.topics);
    announcements_ = std::move(plan.announcements);

    Offsets starts;
    for (const auto& [id, span] : plan.spans) {
      starts[id] = span.begin.position;
      partitions_.push_back({id, span.begin, once_ ? span.once_end : kNoEnd, span.present_end});
    }
    fetcher_ = std::make_unique<Fetcher>(config_, starts);
    unfinished_ = partitions_.size();
    for (size_t index = 0; index < partitions_.size(); ++index) {
      if (partitions_[index].mark.position >= partitions_[index].stop_at) finish(index);
    }
    phase_ = Phase::gathering;
    confirmed_ms_ = progressed_ms_ = steady_ms();
    watchdog_.set_running();
  }

  void handle_fault() {
    std::optional<Refusal> refusal;
    if (fault_->code != RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (fault_->partition < 0) fail(ErrorKind::io, "cannot read from Kafka: {}", fault_->text);
      refusal = {partitions_[fault_->partition].id, fault_->text};
      if (fault_->code != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        fail(ErrorKind::io, "cannot read {}: {}", refusal->partition.stream(), refusal->reason);
      }
    }
    for (const Partition& partition : partitions_) marks_[partition.id] = partition.mark;
    restart(true, refusal);
  }

  void announce(Chunk& chunk) {
    for (Announcement& announcement : announcements_) {
      if (announcement.gap) {
        announcement.gap->stream = static_cast<uint32_t>(chunk.streams.size());
        chunk.gaps.push_back(std::move(*announcement.gap));
      }
      chunk.streams.push_back(std::move(announcement.stream));
    }
    announcements_.clear();
  }

  void gather(int64_t wait_ms) {
    const int64_t linger_ms = fetcher_->empty() ? kLingerEmptyMs
                              : once_           ? kLingerOnceMs
                                                : kLingerMs;
    const int64_t left_ms = confirmed_ms_ + linger_ms - steady_ms();
    fetcher_->gather(std::clamp<int64_t>(left_ms, 0, wait_ms));
    watchdog_.notice(fetcher_->take_trouble());
    if (left_ms > 0 && !fetcher_->full()) return;
    if (once_ && (fetcher_->empty() || std::exchange(met_errors_, false)))
      watchdog_.waited(steady_ms() - progressed_ms_);
    phase_ = Phase::confirming;
  }

  void confirm(int64_t wait_ms) {
    const auto topics = cluster_.poll_topics(wait_ms);
    if (!topics) return;
    confirmed_ms_ = steady_ms();
    phase_ = Phase::handing_on;
    for (const Topic& now : *topics) {
      const Topic& before = *std::ranges::find(topics_, now.name, &Topic::name);
      if (now.id != before.id || (now.partitions > before.partitions && !once_)) {
        fault_ = Fault{RD_KAFKA_RESP_ERR_NO_ERROR};
      }
    }
  }

  void hand_on(Chunk& chunk) {
    chunk.bytes.room_for(Chunk::kTargetBytes + Chunk::kTargetBytes / 8 - chunk.bytes.size());
    for (; !fetcher_->empty(); fetcher_->pop()) {
      if (is_full(chunk) || fault_) return;
      const rd_kafka_message_t& message = fetcher_->front();
      const int index = fetcher_->partition_of(message);
      if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR) [[likely]] {
        add_record(chunk, index, message);
      } else if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        move_to(chunk, index, message.offset);
      } else if (is_passing(message.err)) {
        watchdog_.notice({.cause = rd_kafka_message_errstr(&message)});
        met_errors_ = true;
      } else if (index < 0 || partitions_[index].mark.position < partitions_[index].stop_at) {
        fault_ = Fault{message.err, index, rd_kafka_message_errstr(&message)};
      }
    }
    if (fault_) return;

    const std::vector<int64_t> positions = fetcher_->gathered_positions();
    for (size_t index = 0; index < positions.size(); ++index)
      move_to(chunk, index, positions[index]);
    phase_ = Phase::gathering;
  }

  void add_record(Chunk& chunk, size_t index, const rd_kafka_message_t& message) {
    const Partition& partition = partitions_[index];
    const bool wanted =
        message.offset >= partition.mark.position && message.offset < partition.stop_at;
    move_to(chunk, index, message.offset + 1);
    if (!wanted) return;
    if (message.payload == nullptr) {
      ++chunk.tombstones;
      return;
    }
    const std::string_view value =
        without_framing({static_cast<const char*>(message.payload), message.len});
    chunk.records.push_back({static_cast<uint32_t>(chunk.bytes.size()),
                             static_cast<uint32_t>(value.size()), partition.stream,
                             message.offset});
    chunk.bytes.append(value);
  }

  void move_to(Chunk& chunk, size_t index, int64_t position) {
    Partition& partition = partitions_[index];
    position = std::min(position, partition.stop_at);
    if (position <= partition.mark.position) return;
    partition.mark.position = position;
    met_errors_ = false;
    if (partition.chunk_number != chunk_number_) {
      partition.chunk_number = chunk_number_;
      partition.stream = static_cast<uint32_t>(chunk.streams.size());
      chunk.streams.push_back({partition.id.stream(), partition.mark});
      progressed_ms_ = steady_ms();
    }
    if (position == partition.stop_at) finish(index);
  }

  void finish(size_t index) {
    fetcher_->stop(index);
    --unfinished_;
  }

  const Config config_;
  const bool once_;
  const std::stop_token stop_;
  Watchdog watchdog_;
  Cluster cluster_;
  Planner planner_;

  MarksById marks_;  // At the last restart, also of partitions that the broker has yet to list.
  std::vector<Topic> topics_;
  std::vector<Partition> partitions_;  // In the fetcher's order.
  size_t unfinished_ = 0;
  std::vector<Announcement> announcements_;
  std::unique_ptr<Fetcher> fetcher_;

  Phase phase_ = Phase::gathering;
  std::optional<Fault> fault_;
  bool met_errors_ = false;  // A batch of errors is no progress.
  uint64_t chunk_number_ = 0;
  int64_t confirmed_ms_ = 0;
  int64_t progressed_ms_ = 0;
};

}  // namespace
}  // namespace frazil::kafka

namespace frazil {

std::unique_ptr<Source> open_kafka_source(const IngestOptions& options) {
  return std::make_unique<kafka::KafkaSource>(options);
}

}  // namespace frazil
