#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "ingest/kafka/client.h"
#include "ingest/kafka/watchdog.h"

namespace frazil::kafka {

struct PartitionId {
  std::string topic;
  int32_t number = 0;

  // Reads a stream's name. It may be another source's.
  static std::optional<PartitionId> parse(std::string_view stream);
  std::string stream() const;

  auto operator<=>(const PartitionId& other) const = default;
};

using Offsets = std::map<PartitionId, int64_t>;

PartitionList to_list(const Offsets& offsets);

struct Topic {
  std::string name;
  std::string id;  // Empty from brokers before 2.8.
  int32_t partitions = 0;

  bool operator==(const Topic& other) const = default;
};

struct Range {
  int64_t first = 0;
  int64_t stable_end = 0;  // Where the oldest open transaction begins, or else `end`.
  int64_t end = 0;
};

using Ranges = std::map<PartitionId, Range>;

// Thrown by a call that was waiting when a stop was requested.
struct Stopped {};

// Asks the cluster about topics, offsets and groups, for as long as the watchdog allows. It has
// connections of its own, because a broker would answer only after the fetch that is waiting.
class Cluster {
 public:
  Cluster(const Config& config, Watchdog& watchdog, std::stop_token stop);
  ~Cluster();

  // The configured topics, in their order.
  std::vector<Topic> topics();
  // The same in steps. The answer is newer than the first call since the previous answer.
  std::optional<std::vector<Topic>> poll_topics(int64_t wait_ms);

  Ranges ranges(const std::vector<Topic>& topics);

  // These two leave out partitions for which there is no such offset.
  Offsets first_offsets_since(const Ranges& partitions, int64_t time_ms);
  Offsets group_offsets(const std::string& group, const Ranges& partitions);

  int group_members(const std::string& group);

  // Stores offsets for the configured group in the background. A failure is only a warning.
  void publish(const Offsets& offsets);

 private:
  struct Request {
    rd_kafka_admin_op_t operation;
    std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)> send;
    // Throws `Retry` if asking again may help.
    std::function<void(rd_kafka_event_t*)> receive;

    Queue reply;  // Set while an attempt is under way.
    std::optional<int64_t> began_ms;
    int64_t retry_at_ms = 0;
    int64_t refreshes = 0;
  };

  void send(Request& request);
  void refresh_brokers();
  bool advance(Request& request, int64_t wait_ms);
  void await(Request request);

  Request describe_topics(std::vector<Topic>& into);
  Topic read_topic(const rd_kafka_TopicDescription_t* description);
  Offsets list_offsets(const Offsets& queries, rd_kafka_IsolationLevel_t isolation);
  void advance_publishing(int64_t wait_ms);

  const Config& config_;
  Watchdog& watchdog_;
  std::stop_token stop_;
  Client client_;

  std::optional<Request> polling_;
  std::vector<Topic> polled_;
  std::optional<int64_t> topic_missing_since_ms_;

  Offsets unpublished_;
  Queue publishing_;
  bool warned_of_publishing_ = false;
};

}  // namespace frazil::kafka
