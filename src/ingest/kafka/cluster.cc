#include "ingest/kafka/cluster.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/log.h"
#include "base/time.h"
#include "format/spelling.h"

namespace frazil::kafka {
namespace {

constexpr int kAttemptMs = 5000;
constexpr int64_t kRetryAfterMs = 200;
constexpr int64_t kRefreshEveryMs = 1000;
constexpr int kRefreshWaitMs = 400;
constexpr int64_t kStopCheckMs = 50;
constexpr int64_t kMissingTopicMs = 10'000;  // A broker that has just started may not know it yet.
constexpr int64_t kLastPublishMs = 500;

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using AdminOptions = Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy>;

struct Retry {
  std::string cause;
};

void check(rd_kafka_resp_err_t code, std::string_view subject) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
      return;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      fail(ErrorKind::io, "Kafka denies this user access to {}: grant it Describe and Read",
           subject);
    default:
      throw Retry{fmt::format("{}: {}", subject, rd_kafka_err2str(code))};
  }
}

// librdkafka's results are arrays whose length comes back through a pointer.
template <typename Item>
std::span<Item> items(Item* (*get)(const rd_kafka_event_t*, size_t*), rd_kafka_event_t* result) {
  size_t count = 0;
  Item* first = get(result, &count);
  return {first, count};
}

void add_offset(Offsets& offsets, const rd_kafka_topic_partition_t& found) {
  const PartitionId partition{found.topic, found.partition};
  check(found.err, partition.stream());
  if (found.offset >= 0) offsets[partition] = found.offset;
}

Offsets read_group_result(const rd_kafka_group_result_t* result) {
  check(rd_kafka_error_code(rd_kafka_group_result_error(result)),
        fmt::format("group {}", rd_kafka_group_result_name(result)));
  Offsets offsets;
  if (const auto* list = rd_kafka_group_result_partitions(result)) {
    for (const auto& found : std::span(list->elems, list->cnt)) add_offset(offsets, found);
  }
  return offsets;
}

rd_kafka_resp_err_t publishing_error(rd_kafka_event_t* event) {
  if (const auto code = rd_kafka_event_error(event)) return code;
  for (const auto* result : items(rd_kafka_AlterConsumerGroupOffsets_result_groups, event)) {
    if (const auto code = rd_kafka_error_code(rd_kafka_group_result_error(result))) return code;
    const auto* list = rd_kafka_group_result_partitions(result);
    for (const auto& stored : std::span(list->elems, list->cnt)) {
      if (stored.err != RD_KAFKA_RESP_ERR_NO_ERROR) return stored.err;
    }
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

Offsets same_for_each(const Ranges& partitions, int64_t value) {
  Offsets offsets;
  for (const auto& [partition, range] : partitions) offsets[partition] = value;
  return offsets;
}

// As Kafka's own tools print it.
std::string format_id(const rd_kafka_Uuid_t* id) {
  if (rd_kafka_Uuid_most_significant_bits(id) == 0 &&
      rd_kafka_Uuid_least_significant_bits(id) == 0) {
    return "";
  }
  std::string text = rd_kafka_Uuid_base64str(id);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

}  // namespace

std::optional<PartitionId> PartitionId::parse(std::string_view stream) {
  const size_t slash = stream.find('/');
  if (slash == std::string_view::npos || slash == 0) return std::nullopt;
  const int32_t number = parse_integer<int32_t>(stream.substr(slash + 1)).value_or(-1);
  if (number < 0) return std::nullopt;
  return PartitionId{std::string(stream.substr(0, slash)), number};
}

std::string PartitionId::stream() const {
  return fmt::format("{}/{}", topic, number);
}

PartitionList to_list(const Offsets& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)
        ->offset = offset;
  }
  return list;
}

Cluster::Cluster(const Config& config, Watchdog& watchdog, std::stop_token stop)
    : config_(config), watchdog_(watchdog), stop_(std::move(stop)), client_(config) {}

Cluster::~Cluster() {
  const int64_t deadline_ms = steady_ms() + kLastPublishMs;
  while (publishing_ && steady_ms() < deadline_ms) advance_publishing(kStopCheckMs);
}

void Cluster::send(Request& request) {
  const AdminOptions options(rd_kafka_AdminOptions_new(client_.get(), request.operation));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kAttemptMs, nullptr, 0);
  request.reply.reset(rd_kafka_queue_new(client_.get()));
  request.send(options.get(), request.reply.get());
}

// librdkafka sends a request to the broker that the cluster last named for it. If that one has
// died, it waits for minutes before it asks for another name.
void Cluster::refresh_brokers() {
  const rd_kafka_metadata_t* metadata = nullptr;
  if (rd_kafka_metadata(client_.get(), 0, nullptr, &metadata, kRefreshWaitMs) ==
      RD_KAFKA_RESP_ERR_NO_ERROR) {
    rd_kafka_metadata_destroy(metadata);
  }
}

bool Cluster::advance(Request& request, int64_t wait_ms) {
  if (!request.began_ms) request.began_ms = steady_ms();
  if (!request.reply && steady_ms() >= request.retry_at_ms) send(request);

  Event event;
  if (request.reply) {
    event.reset(rd_kafka_queue_poll(request.reply.get(), static_cast<int>(wait_ms)));
  } else {
    sleep_ms(wait_ms);
  }
  watchdog_.notice(client_.take_trouble());

  if (event) {
    request.reply.reset();
    request.retry_at_ms = steady_ms() + kRetryAfterMs;
    const rd_kafka_resp_err_t code = rd_kafka_event_error(event.get());
    // Our own side's errors, such as a timeout, say less than the connection's trouble does.
    if (code >= RD_KAFKA_RESP_ERR_UNKNOWN) {
      try {
        check(code, rd_kafka_event_name(event.get()));
        request.receive(event.get());
        watchdog_.answered();
        return true;
      } catch (const Retry& retry) {
        watchdog_.notice({.cause = retry.cause});
      }
    }
  }
  const int64_t waited_ms = steady_ms() - *request.began_ms;
  watchdog_.waited(waited_ms);
  if (waited_ms / kRefreshEveryMs > request.refreshes && !stop_.stop_requested()) {
    request.refreshes = waited_ms / kRefreshEveryMs;
    refresh_brokers();
  }
  return false;
}

void Cluster::await(Request request) {
  while (!advance(request, kStopCheckMs)) {
    if (stop_.stop_requested()) throw Stopped{};
  }
}

Topic Cluster::read_topic(const rd_kafka_TopicDescription_t* description) {
  Topic topic{.name = rd_kafka_TopicDescription_name(description)};
  const auto code = rd_kafka_error_code(rd_kafka_TopicDescription_error(description));
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    if (!watchdog_.running()) {
      fail(ErrorKind::not_found, "Kafka at {} has no topic '{}': check its name, or create it",
           config_.brokers, topic.name);
    }
    if (!topic_missing_since_ms_) topic_missing_since_ms_ = steady_ms();
    if (steady_ms() - *topic_missing_since_ms_ >= kMissingTopicMs) {
      fail(ErrorKind::not_found,
           "topic '{}' was deleted from Kafka at {}; if it is created again, --accept-gap reads "
           "it from its beginning",
           topic.name, config_.brokers);
    }
  }
  check(code, fmt::format("topic '{}'", topic.name));

  size_t partitions = 0;
  rd_kafka_TopicDescription_partitions(description, &partitions);
  topic.partitions = static_cast<int32_t>(partitions);
  topic.id = format_id(rd_kafka_TopicDescription_topic_id(description));
  return topic;
}

Cluster::Request Cluster::describe_topics(std::vector<Topic>& into) {
  const auto send = [this](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* reply) {
    std::vector<const char*> names;
    names.reserve(config_.topics.size());
    for (const std::string& name : config_.topics) names.push_back(name.c_str());
    const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> collection(
        rd_kafka_TopicCollection_of_topic_names(names.data(), names.size()));
    rd_kafka_DescribeTopics(client_.get(), collection.get(), options, reply);
  };
  const auto receive = [this, &into](rd_kafka_event_t* event) {
    into.clear();
    for (const auto* description : items(rd_kafka_DescribeTopics_result_topics, event)) {
      into.push_back(read_topic(description));
    }
    topic_missing_since_ms_.reset();
  };
  return {RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, send, receive};
}

std::vector<Topic> Cluster::topics() {
  polling_.reset();  // Its answer would be older than this one.
  std::vector<Topic> topics;
  await(describe_topics(topics));
  return topics;
}

std::optional<std::vector<Topic>> Cluster::poll_topics(int64_t wait_ms) {
  advance_publishing(0);
  if (!polling_) polling_ = describe_topics(polled_);
  if (!advance(*polling_, wait_ms)) return std::nullopt;
  polling_.reset();
  return polled_;
}

Offsets Cluster::list_offsets(const Offsets& queries, rd_kafka_IsolationLevel_t isolation) {
  Offsets offsets;
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* reply) {
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_isolation_level(options, isolation));
    rd_kafka_ListOffsets(client_.get(), to_list(queries).get(), options, reply);
  };
  const auto receive = [&](rd_kafka_event_t* event) {
    offsets.clear();
    for (const auto* info : items(rd_kafka_ListOffsets_result_infos, event)) {
      const rd_kafka_topic_partition_t& found =
          *rd_kafka_ListOffsetsResultInfo_topic_partition(info);
      add_offset(offsets, found);
      // Only the search for a time may find nothing, and the broker says so with -1.
      const bool is_time = queries.begin()->second >= 0;
      if (found.offset < (is_time ? -1 : 0))
        check(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, found.topic);
    }
  };
  await({RD_KAFKA_ADMIN_OP_LISTOFFSETS, send, receive});
  return offsets;
}

Ranges Cluster::ranges(const std::vector<Topic>& topics) {
  Ranges ranges;
  for (const Topic& topic : topics) {
    for (int32_t number = 0; number < topic.partitions; ++number) ranges[{topic.name, number}] = {};
  }
  const auto fill = [&](int64_t Range::* field, int64_t query,
                        rd_kafka_IsolationLevel_t isolation) {
    for (const auto& [partition, offset] : list_offsets(same_for_each(ranges, query), isolation)) {
      ranges[partition].*field = offset;
    }
  };
  // All three only rise, so asking in this order keeps them in order.
  fill(&Range::first, RD_KAFKA_OFFSET_SPEC_EARLIEST, RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED);
  fill(&Range::stable_end, RD_KAFKA_OFFSET_SPEC_LATEST, RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED);
  fill(&Range::end, RD_KAFKA_OFFSET_SPEC_LATEST, RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED);
  return ranges;
}

Offsets Cluster::first_offsets_since(const Ranges& partitions, int64_t time_ms) {
  return list_offsets(same_for_each(partitions, time_ms),
                      RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED);
}

Offsets Cluster::group_offsets(const std::string& group, const Ranges& partitions) {
  Offsets offsets;
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* reply) {
    // An offset that an open transaction holds could still move.
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_require_stable_offsets(options, 1));
    auto* query = rd_kafka_ListConsumerGroupOffsets_new(
        group.c_str(), to_list(same_for_each(partitions, RD_KAFKA_OFFSET_INVALID)).get());
    rd_kafka_ListConsumerGroupOffsets(client_.get(), &query, 1, options, reply);
    rd_kafka_ListConsumerGroupOffsets_destroy(query);
  };
  const auto receive = [&](rd_kafka_event_t* event) {
    for (const auto* result : items(rd_kafka_ListConsumerGroupOffsets_result_groups, event)) {
      offsets = read_group_result(result);
    }
  };
  await({RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, send, receive});
  return offsets;
}

int Cluster::group_members(const std::string& group) {
  size_t members = 0;
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* reply) {
    const char* name = group.c_str();
    rd_kafka_DescribeConsumerGroups(client_.get(), &name, 1, options, reply);
  };
  const auto receive = [&](rd_kafka_event_t* event) {
    for (const auto* found : items(rd_kafka_DescribeConsumerGroups_result_groups, event)) {
      const auto code = rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(found));
      if (code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) continue;
      check(code, fmt::format("group {}", group));
      members = rd_kafka_ConsumerGroupDescription_member_count(found);
    }
  };
  await({RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, send, receive});
  return static_cast<int>(members);
}

void Cluster::publish(const Offsets& offsets) {
  for (const auto& [partition, offset] : offsets) unpublished_[partition] = offset;
  advance_publishing(0);
}

// One request at a time, so that older offsets cannot overtake newer ones.
void Cluster::advance_publishing(int64_t wait_ms) {
  if (publishing_) {
    const Event event(rd_kafka_queue_poll(publishing_.get(), static_cast<int>(wait_ms)));
    if (!event) return;
    publishing_.reset();
    const rd_kafka_resp_err_t code = publishing_error(event.get());
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && !std::exchange(warned_of_publishing_, true)) {
      log::warn("cannot store offsets for group {}, which only serve to show lag: {}",
                config_.group, rd_kafka_err2str(code));
    }
  }
  if (unpublished_.empty()) return;

  auto* change =
      rd_kafka_AlterConsumerGroupOffsets_new(config_.group.c_str(), to_list(unpublished_).get());
  publishing_.reset(rd_kafka_queue_new(client_.get()));
  rd_kafka_AlterConsumerGroupOffsets(client_.get(), &change, 1, nullptr, publishing_.get());
  rd_kafka_AlterConsumerGroupOffsets_destroy(change);
  unpublished_.clear();
}

}  // namespace frazil::kafka
