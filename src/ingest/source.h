#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "frazil/ingest.h"

namespace frazil {

// How far a table has taken one stream, such as a Kafka partition or a file. The table holds every
// record below `position`, and none from there on.
struct Mark {
  int64_t position = 0;
  std::string proof;  // Lets the source tell later that the stream is still the same one.

  bool operator==(const Mark& other) const = default;
};

// By stream name. A Kafka partition is "TOPIC/PARTITION"; a file is its absolute path.
using Marks = std::map<std::string, Mark, std::less<>>;

// Records on their way to the parser, which takes each chunk as one task.
struct Chunk {
  static constexpr size_t kTargetBytes = size_t{512} * 1024;

  struct Stream {
    std::string name;
    Mark end;               // Its mark once this chunk is committed.
    bool can_wait = false;  // The mark only saves later work, and is not worth a commit of its own.
  };
  struct Record {
    uint32_t begin;  // In `bytes`.
    uint32_t size;
    uint32_t stream;  // In `streams`.
    int64_t position;
  };
  // Records that are known to be missing, which the user has accepted.
  struct Gap {
    uint32_t stream;
    int64_t position;
    std::string reason;
  };

  Buffer<char> bytes;
  Buffer<Record> records;
  std::vector<Stream> streams;  // A stream may move on without a record.
  std::vector<Gap> gaps;
  int64_t tombstones = 0;
  int64_t unfinished_bytes = 0;  // At the end of a file, left for a later run.

  std::string_view text(const Record& record) const {
    return {bytes.data() + record.begin, record.size};
  }
};

// Where events come from. One thread calls it.
class Source {
 public:
  // Where a table keeps this source's marks.
  enum class MarkHome { properties, ledger, nowhere };

  enum class State {
    more,   // Call again at once.
    idle,   // Nothing came in time.
    ended,  // Nothing follows this chunk.
  };

  virtual ~Source() = default;

  virtual MarkHome mark_home() const = 0;

  // Begins, or begins again, at the table's marks, and drops whatever was read ahead. `marks` may
  // hold other sources' streams too. Throws if the marks show that records would be lost or
  // doubled.
  virtual void start(const Marks& marks, bool table_has_rows) = 0;

  // Fills an empty chunk to about `Chunk::kTargetBytes`, or with what came within `wait_ms`. A
  // chunk counts whatever the state. If this throws, the chunks before it are still good to commit.
  virtual State read(Chunk& chunk, int64_t wait_ms) = 0;

  // Throws if what was read must not be committed, as when a topic was made anew meanwhile.
  virtual void before_commit() {}
  // The marks that a commit has just moved.
  virtual void after_commit(const Marks& /*moved*/) {}

  // Fills in the lag. It must not block.
  virtual void report(IngestProgress& progress) const = 0;
};

}  // namespace frazil
