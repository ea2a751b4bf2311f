#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ingest/kafka/client.h"

namespace frazil::kafka {

// Decides what to do about a cluster that does not answer. At first the likely cause is a mistake,
// so it fails fast. Once running it warns and waits: for ever, unless it has a limit.
class Watchdog {
 public:
  Watchdog(std::string brokers, std::optional<int64_t> limit_ms)
      : brokers_(std::move(brokers)), limit_ms_(limit_ms) {}

  bool running() const { return running_; }
  void set_running() { running_ = true; }

  // These warn or throw.
  void notice(const Trouble& trouble);
  void waited(int64_t ms);

  void answered();

 private:
  std::string cause() const;
  void warn();

  std::string brokers_;
  std::optional<int64_t> limit_ms_;
  bool running_ = false;
  Trouble trouble_;
  int64_t next_warning_ms_ = 0;
};

}  // namespace frazil::kafka
