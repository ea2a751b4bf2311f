#pragma once

#include <exception>
#include <stop_token>
#include <string>
#include <vector>

#include "ingest/files/input_files.h"
#include "ingest/files/input_stream.h"
#include "ingest/files/text_hash.h"
#include "ingest/json/framer.h"
#include "ingest/source.h"

namespace frazil {

// Reads one file's records from a mark on. A position counts bytes of text, after decompression,
// and a mark always stands at the end of a record.
class FileReader {
 public:
  static constexpr size_t kMaxRecordBytes = size_t{64} * 1024 * 1024;

  FileReader(InputFileInfo file, Mark mark, const std::stop_token& stop);

  // Adds what it reads in one step to the chunk. `ended` is the end of this file.
  Source::State read(Chunk& chunk, int64_t deadline_ms);

  // Whether it failed in a way that says nothing of other files, nor of the records that it gave.
  bool failed_alone() const { return failure_ && !input_.damaged(); }

  const InputStream& input() const { return input_; }

 private:
  bool fill(Buffer<char>& bytes, size_t size, int64_t deadline_ms);
  void pass_ingested(Buffer<char>& scratch, int64_t deadline_ms);
  void add_records(Chunk& chunk, size_t start, size_t used);
  void consume(std::string_view text);

  InputFileInfo file_;
  Mark mark_;
  InputStream input_;
  Framer framer_;
  std::vector<Framer::Span> spans_;
  TextHash hash_;
  std::string head_;
  std::string carried_;         // Read, but not yet a whole record.
  int64_t position_ = 0;        // Where that begins.
  std::exception_ptr failure_;  // Thrown once the records before it have left.
};

}  // namespace frazil
