#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <mutex>
#include <string>

#include "ingest/kafka/config.h"

namespace frazil::kafka {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

// One of librdkafka's objects. Each must be destroyed before the client that it came from.
template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

// What went wrong with connections. librdkafka keeps trying them by itself.
struct Trouble {
  std::string cause;
  std::string disconnection;  // Usual when idle, so it only serves to explain a silence.
  bool refused = false;       // A TLS or SASL handshake failed, which trying again will not mend.
  bool all_down = false;
};

// A set of connections to the cluster, which belongs to no consumer group.
class Client {
 public:
  // Throws a usage error for a setting that librdkafka refuses.
  explicit Client(const Config& config);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  rd_kafka_t* get() const { return handle_.get(); }

  // What went wrong since the last call.
  Trouble take_trouble();

 private:
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* text);
  static void on_error(rd_kafka_t* handle, int code, const char* reason, void* client);

  std::mutex mutex_;  // Logs come from librdkafka's threads.
  Trouble trouble_;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace frazil::kafka
