#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ingest/chunk_parser.h"

namespace frazil {

// Tells a mistake in the command from bad records, while nothing is committed and it can be
// corrected. Else a misspelt time field would turn every event into a dead letter, and move the
// marks past them all.
class FirstRecords {
 public:
  void add(const Chunk& chunk, const ParsedChunk& parsed);

  bool has_events() const { return events_ > 0; }

  // Throws if these records, as a table's first, show a mistake.
  void check(const TimeRule& time, bool table_exists) const;

 private:
  struct Example {
    std::string place;
    std::string reason;
    std::string text;
  };

  int64_t events_ = 0;
  std::optional<Example> ambiguous_;
  std::optional<Example> without_time_;
  std::optional<Example> incomplete_;
  std::optional<Example> malformed_;
};

}  // namespace frazil
