#include "ingest/kafka/client.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace frazil::kafka {
namespace {

using ErrorText = std::array<char, 512>;

void set(rd_kafka_conf_t* conf, const std::string& name, const std::string& value) {
  ErrorText error{};
  switch (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size())) {
    case RD_KAFKA_CONF_OK:
      return;
    case RD_KAFKA_CONF_UNKNOWN:
      fail(ErrorKind::usage,
           "unknown Kafka setting '{}': check its spelling against librdkafka's CONFIGURATION.md",
           name);
    case RD_KAFKA_CONF_INVALID:  // Secrets are free text, so librdkafka never quotes one here.
      fail(ErrorKind::usage, "the Kafka setting {} is refused: {}", name, error.data());
  }
}

void set_trust_store(rd_kafka_conf_t* conf, const Config& config) {
  // librdkafka opens the store with the key's password, so that is borrowed for a moment.
  set(conf, "ssl.key.password", config.trust_store_password);
  ErrorText error{};
  if (rd_kafka_conf_set_ssl_cert(conf, RD_KAFKA_CERT_CA, RD_KAFKA_CERT_ENC_PKCS12,
                                 config.trust_store.data(), config.trust_store.size(), error.data(),
                                 error.size()) != RD_KAFKA_CONF_OK) {
    fail(ErrorKind::usage,
         "cannot open ssl.truststore.location as PEM or PKCS #12: {}; check the file and "
         "ssl.truststore.password",
         error.data());
  }
  set(conf, "ssl.key.password", "");
}

}  // namespace

Client::Client(const Config& config) {
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  if (!config.trust_store.empty()) set_trust_store(conf.get(), config);
  for (const auto& [name, value] : config.properties) set(conf.get(), name, value);
  set(conf.get(), "log.thread.name", "false");
  rd_kafka_conf_set_log_cb(conf.get(), on_log);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  rd_kafka_conf_set_opaque(conf.get(), this);

  ErrorText error{};
  handle_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), error.data(), error.size()));
  if (!handle_) fail(ErrorKind::usage, "the Kafka settings do not work: {}", error.data());
  std::ignore = conf.release();  // The handle owns it now.
}

Trouble Client::take_trouble() {
  rd_kafka_poll(get(), 0);
  const std::scoped_lock lock(mutex_);
  return std::exchange(trouble_, {});
}

void Client::on_log(const rd_kafka_t* handle, int /*level*/, const char* facility,
                    const char* text) {
  log::debug("librdkafka {}: {}", facility, text);
  if (handle == nullptr || facility != std::string_view("FAIL")) return;
  auto& client = *static_cast<Client*>(rd_kafka_opaque(handle));
  const std::scoped_lock lock(client.mutex_);
  client.trouble_.disconnection = text;
}

void Client::on_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* client) {
  const std::scoped_lock lock(static_cast<Client*>(client)->mutex_);
  Trouble& trouble = static_cast<Client*>(client)->trouble_;
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    trouble.all_down = true;
  } else if (!trouble.refused) {
    trouble.cause = reason;
    trouble.refused = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
  }
}

}  // namespace frazil::kafka
