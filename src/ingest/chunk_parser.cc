#include "ingest/chunk_parser.h"

#include <algorithm>
#include <utility>

#include "ingest/json/framer.h"

namespace frazil {
namespace {

using Status = RecordOutcome::Status;

// The objects in a record, if it is several and nothing else. To be quick, the framer takes a line
// of them for one record.
std::vector<Framer::Span> objects_in(std::string_view text) {
  std::vector<Framer::Span> spans;
  const auto is_object = [&](Framer::Span span) {
    return text[span.begin] == '{' && text[span.end - 1] == '}';
  };
  const bool whole = text.starts_with('{') && Framer().frame(text, true, spans) == text.size();
  if (!whole || spans.size() < 2 || !std::ranges::all_of(spans, is_object)) spans.clear();
  return spans;
}

class ChunkWalk {
 public:
  ChunkWalk(const Chunk& chunk, RecordParser& parser, NewKeys new_keys)
      : chunk_(chunk), parser_(parser), new_keys_(new_keys) {}

  void take(const Chunk::Record& record) {
    const RecordOutcome outcome = parser_.parse(chunk_.text(record), new_keys_);
    if (outcome.status != Status::stored) [[unlikely]]
      return set_aside(record, outcome);
    ++result.events;
    result.rescued_values += outcome.rescued_values;
    result.empty_values += outcome.empty_values;
  }

  ParsedChunk result;
  std::vector<uint32_t> dropped_rows;

 private:
  void set_aside(const Chunk::Record& record, const RecordOutcome& outcome) {
    dropped_rows.push_back(static_cast<uint32_t>(parser_.batch().rows - 1));
    const std::string_view text = chunk_.text(record);
    if (outcome.status == Status::needs_columns) {
      result.needs_columns = true;
      return result.shape.observe(text);
    }
    const auto objects =
        outcome.status == Status::malformed ? objects_in(text) : std::vector<Framer::Span>();
    if (objects.empty()) result.rejections.push_back({record, outcome, parser_.reason()});
    for (const auto [begin, end] : objects) {
      take({static_cast<uint32_t>(record.begin + begin), static_cast<uint32_t>(end - begin),
            record.stream, record.position});
    }
  }

  const Chunk& chunk_;
  RecordParser& parser_;
  NewKeys new_keys_;
};

}  // namespace

ChunkParser::ChunkParser(Schema schema, PartitionSpec spec, TimeRule time)
    : schema_(std::move(schema)),
      spec_(std::move(spec)),
      time_(std::move(time)),
      partitioner_(schema_, spec_) {}

ChunkParser::~ChunkParser() = default;

ParsedChunk ChunkParser::parse(const Chunk& chunk, NewKeys new_keys) {
  std::unique_ptr<RecordParser> parser = borrow_parser();
  ChunkWalk walk(chunk, *parser, new_keys);
  for (const Chunk::Record& record : chunk.records) walk.take(record);
  if (!walk.result.needs_columns)
    walk.result.rows = partitioner_.split(parser->batch(), walk.dropped_rows);
  parser->clear();

  const std::scoped_lock lock(mutex_);
  idle_parsers_.push_back(std::move(parser));
  return std::move(walk.result);
}

std::unique_ptr<RecordParser> ChunkParser::borrow_parser() {
  const std::scoped_lock lock(mutex_);
  if (idle_parsers_.empty()) return std::make_unique<RecordParser>(schema_, time_);
  std::unique_ptr<RecordParser> parser = std::move(idle_parsers_.back());
  idle_parsers_.pop_back();
  return parser;
}

}  // namespace frazil
