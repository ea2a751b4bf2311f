#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "ingest/json/record_parser.h"
#include "ingest/json/shape.h"
#include "ingest/source.h"
#include "table/partitioner.h"

namespace frazil {

struct Rejection {
  Chunk::Record record;
  RecordOutcome outcome;
  std::string reason;
};

struct ParsedChunk {
  SplitRows rows;
  std::vector<Rejection> rejections;
  int64_t events = 0;
  int64_t rescued_values = 0;
  int64_t empty_values = 0;

  // If set, the schema must grow and the chunk be parsed again. `shape` shows the records that
  // need it.
  bool needs_columns = false;
  Shape shape;
};

// Turns chunks into rows of one schema, by partition. Safe to share between threads.
class ChunkParser {
 public:
  ChunkParser(Schema schema, PartitionSpec spec, TimeRule time);
  ~ChunkParser();

  const Schema& schema() const { return schema_; }
  const PartitionSpec& spec() const { return spec_; }

  ParsedChunk parse(const Chunk& chunk, NewKeys new_keys);

 private:
  std::unique_ptr<RecordParser> borrow_parser();

  Schema schema_;
  PartitionSpec spec_;
  TimeRule time_;
  Partitioner partitioner_;
  std::mutex mutex_;
  // Kept between chunks for their buffers, and for the order of keys that they have learnt.
  std::vector<std::unique_ptr<RecordParser>> idle_parsers_;
};

}  // namespace frazil
