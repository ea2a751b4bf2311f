#include "ingest/kafka/watchdog.h"

#include "base/error.h"
#include "base/log.h"
#include "base/time.h"

namespace frazil::kafka {
namespace {

constexpr int64_t kSilenceMs = 10'000;
// A host's first address may refuse where its second answers, so even "all down" gets some time.
constexpr int64_t kAllDownMs = 4000;
constexpr int64_t kWarnEveryMs = 30'000;

}  // namespace

void Watchdog::notice(const Trouble& trouble) {
  trouble_.all_down |= trouble.all_down;
  if (!trouble.disconnection.empty()) trouble_.disconnection = trouble.disconnection;
  if (trouble.cause.empty()) return;
  trouble_.cause = trouble.cause;
  if (running_) {
    warn();
  } else if (trouble.refused) {
    fail(ErrorKind::io,
         "cannot connect to Kafka at {}: {}; check security.protocol and the ssl.* and sasl.* "
         "settings",
         brokers_, trouble.cause);
  }
}

void Watchdog::waited(int64_t ms) {
  if (!running_) {
    if (ms < (trouble_.all_down ? kAllDownMs : kSilenceMs)) return;
    fail(ErrorKind::io,
         "cannot reach Kafka at {}: {}; check the address, the broker's advertised.listeners, "
         "security.protocol and the ssl.* settings",
         brokers_, cause());
  }
  if (limit_ms_ && ms >= *limit_ms_) {
    fail(ErrorKind::io,
         "gave up on Kafka at {} after {} s: {}; the same command takes up the rest, and "
         "default.api.timeout.ms sets the wait",
         brokers_, ms / 1000, cause());
  }
  if (ms >= kSilenceMs) warn();
}

void Watchdog::answered() {
  trouble_.all_down = false;
}

std::string Watchdog::cause() const {
  if (!trouble_.cause.empty()) return trouble_.cause;
  if (trouble_.disconnection.empty()) return "no answer";
  return trouble_.disconnection + (running_ ? "" : ", as if the listener wants TLS or SASL");
}

void Watchdog::warn() {
  if (steady_ms() < next_warning_ms_) return;
  next_warning_ms_ = steady_ms() + kWarnEveryMs;
  log::warn("trouble with Kafka at {}: {}; trying again", brokers_, cause());
}

}  // namespace frazil::kafka
