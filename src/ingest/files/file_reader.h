#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "ingest/files/input_files.h"
#include "ingest/files/input_stream.h"
#include "ingest/json/framer.h"
#include "ingest/source.h"

struct XXH3_state_s;

namespace frazil {

// What a mark holds to recognize its file.
struct FileProof {
  std::string hash;  // Of the text before the mark.
  std::string identity;
  std::string drained_version;  // The version that had nothing past the mark, if any.

  static FileProof parse(std::string_view proof);
  std::string spell() const;
};

// The name of a file's stream: its path, with any bytes that are not UTF-8 escaped.
std::string stream_name(const InputFileInfo& file);

// Reads one file's records from a mark on. A position counts bytes of text, after decompression,
// and a mark always stands at the end of a record.
class FileReader {
 public:
  static constexpr size_t kMaxRecordBytes = size_t{64} * 1024 * 1024;

  FileReader(InputFileInfo file, Mark mark, const std::stop_token& stop);
  ~FileReader();

  // Adds what it reads in one step to the chunk. `ended` is the end of this file.
  Source::State read(Chunk& chunk, int64_t deadline_ms);

  const InputStream& input() const { return input_; }

 private:
  bool fill(Buffer<char>& bytes, size_t size, int64_t deadline_ms);
  void pass_ingested(Buffer<char>& scratch, int64_t deadline_ms);
  void add_records(Chunk& chunk, size_t start, size_t used);
  void consume(std::string_view text);
  std::string hash() const;

  InputFileInfo file_;
  Mark mark_;
  InputStream input_;
  Framer framer_;
  std::vector<Framer::Span> spans_;
  std::unique_ptr<XXH3_state_s> hasher_;
  std::string carried_;   // Read, but not yet a whole record.
  int64_t position_ = 0;  // Where that begins.
  bool moved_ = false;
  std::exception_ptr failure_;  // Thrown once the records before it have left.
};

}  // namespace frazil
