#include "ingest/kafka/config.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "format/spelling.h"
#include "ingest/kafka/java.h"

namespace frazil::kafka {
namespace {

constexpr std::string_view kScheme = "kafka://";
constexpr size_t kLongestTopicName = 249;

struct FixedSetting {
  const char* name;
  const char* value;
  const char* reason;
};

constexpr const char* kTableHoldsProgress = "the table holds the progress, along with the rows";

constexpr std::array kFixedSettings = {
    FixedSetting{"enable.auto.commit", "false", kTableHoldsProgress},
    FixedSetting{"auto.commit.enable", "false", kTableHoldsProgress},
    FixedSetting{"enable.auto.offset.store", "false", kTableHoldsProgress},
    FixedSetting{"auto.offset.reset", "error",
                 "it would skip or repeat records in silence, where --start and --accept-gap say "
                 "what to do"},
    FixedSetting{"isolation.level", "read_committed",
                 "records of aborted transactions would reach the table"},
    FixedSetting{"allow.auto.create.topics", "false", "a misspelt topic would be created"},
    FixedSetting{"enable.partition.eof", "true", "ingest must see where a partition ends"},
};

// A fetch is decompressed whole, and each broker has one under way, so small fetches bound memory.
// A larger batch of records still arrives. The waits are short because the queue is.
constexpr std::array<std::pair<const char*, const char*>, 9> kDefaults = {{
    {"client.id", "frazil"},
    {"check.crcs", "true"},
    {"enable.metrics.push", "false"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "2000"},
    {"fetch.max.bytes", "2097152"},
    {"queued.max.messages.kbytes", "4096"},
    {"queued.min.messages", "20000"},
    {"fetch.queue.backoff.ms", "2"},
}};

bool is_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-';
  });
}

void check_broker(std::string_view broker, std::string_view uri) {
  const size_t colon = broker.rfind(':');
  const bool has_port = colon != std::string_view::npos && !broker.ends_with(']');
  const int64_t port =
      has_port ? parse_integer<int64_t>(broker.substr(colon + 1)).value_or(0) : 9092;
  if (broker.empty() || colon == 0 || port < 1 || port > 65535) {
    fail(ErrorKind::usage, "'{}' in {} is not a broker's address: write HOST:PORT", broker, uri);
  }
}

void add_source(Config& config, std::string_view uri) {
  if (uri.find_first_of("@?") != std::string_view::npos) {
    fail(ErrorKind::usage,
         "a kafka:// source takes no user, password or query: give client settings with "
         "--kafka-config FILE or -X KEY=VALUE");
  }
  const size_t slash = uri.find('/', kScheme.size());
  if (!uri.starts_with(kScheme) || slash == std::string_view::npos || slash == kScheme.size() ||
      slash + 1 == uri.size()) {
    fail(ErrorKind::usage, "{} is not a Kafka source: write kafka://HOST:PORT/TOPIC", uri);
  }

  std::vector<std::string_view> brokers =
      split(uri.substr(kScheme.size(), slash - kScheme.size()), ',');
  for (const std::string_view broker : brokers) check_broker(broker, uri);
  std::ranges::sort(brokers);
  const std::string joined = fmt::format("{}", fmt::join(brokers, ","));
  if (!config.brokers.empty() && config.brokers != joined) {
    fail(ErrorKind::usage,
         "one ingest reads one Kafka cluster, but the sources name both {} and {}: give every "
         "topic the same brokers",
         config.brokers, joined);
  }
  config.brokers = joined;

  const std::string topic(uri.substr(slash + 1));
  if (!is_name(topic) || topic.size() > kLongestTopicName) {
    fail(ErrorKind::usage,
         "'{}' is not a topic's name, which has up to {} letters, digits, '.', '_' and '-'; give "
         "each topic as a source of its own",
         topic, kLongestTopicName);
  }
  if (!std::ranges::contains(config.topics, topic)) config.topics.push_back(topic);
}

void apply_fixed_settings(Properties& properties) {
  for (const FixedSetting& fixed : kFixedSettings) {
    // librdkafka takes a topic's settings under either name.
    for (const std::string& name : {std::string(fixed.name), std::string("topic.") + fixed.name}) {
      const auto given = take(properties, name);
      if (!given || equal_ignoring_case(*given, fixed.value)) continue;
      fail(ErrorKind::usage, "the Kafka setting {}={} is refused, as {}; remove it", name, *given,
           fixed.reason);
    }
    properties[fixed.name] = fixed.value;
  }
}

// OpenSSL would not say which file is missing.
void check_files(const Properties& properties) {
  for (const auto& [name, path] : properties) {
    const bool is_file = name.starts_with("ssl.") && name.ends_with(".location") && path != "probe";
    if (is_file && access(path.c_str(), R_OK) != 0) fail_errno(fmt::format("read {}", name), path);
  }
}

void apply_defaults(Config& config) {
  Properties& properties = config.properties;
  // librdkafka refuses a fetch that is smaller than this.
  if (const auto largest = properties.find("message.max.bytes"); largest != properties.end()) {
    properties.try_emplace("fetch.max.bytes", largest->second);
  }
  for (const auto& [name, value] : kDefaults) properties.try_emplace(name, value);

  // Trust the machine's authorities, rather than those that came with our copy of OpenSSL.
  if (config.trust_store.empty() && !properties.contains("ssl.ca.pem") &&
      std::getenv("SSL_CERT_FILE") == nullptr && std::getenv("SSL_CERT_DIR") == nullptr) {
    properties.try_emplace("ssl.ca.location", "probe");
  }
}

}  // namespace

std::optional<std::string> take(Properties& properties, const std::string& name) {
  auto node = properties.extract(name);
  if (node.empty()) return std::nullopt;
  return std::move(node.mapped());
}

Config make_config(const IngestOptions& options) {
  Config config;
  for (const std::string& uri : options.sources) add_source(config, uri);

  config.properties = options.kafka.properties;
  Properties& properties = config.properties;
  for (const auto& [name, value] : properties) {
    // It is not shown, as it may be a piece of a secret that was broken over lines.
    if (!is_name(name)) {
      fail(ErrorKind::usage,
           "a Kafka setting's name has characters that no name has; in a file, end each line of a "
           "long value but the last with a backslash");
    }
  }

  for (const char* name : {"bootstrap.servers", "metadata.broker.list"}) {
    if (take(properties, name)) log::info("{} is not used: the source names the brokers", name);
  }
  properties["bootstrap.servers"] = config.brokers;
  config.group = take(properties, "group.id").value_or("frazil." + options.table);
  if (const auto patience = take(properties, "default.api.timeout.ms")) {
    config.patience_ms = parse_integer<int64_t>(*patience).value_or(0);
    if (config.patience_ms <= 0) {
      fail(ErrorKind::usage, "default.api.timeout.ms={} is not a number of milliseconds",
           *patience);
    }
  }

  translate_java_settings(config);
  check_files(properties);
  apply_fixed_settings(properties);
  apply_defaults(config);
  return config;
}

}  // namespace frazil::kafka
