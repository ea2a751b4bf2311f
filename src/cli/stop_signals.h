#pragma once

#include <stop_token>
#include <thread>

namespace frazil::cli {

// Turns SIGINT and SIGTERM into a request to stop. A second SIGINT ends the program at once. Make
// it before any other thread, so that they all leave these signals to it.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();

  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::jthread listener_;
};

}  // namespace frazil::cli
