#pragma once

#include <string>

#include "frazil/ingest.h"
#include "ingest/source.h"
#include "storage/store.h"

namespace frazil {

// "latest" means another place each time that it is asked, and a table takes its first marks only
// with its first round. Until then a file in the warehouse holds the answer, so that a run which is
// killed, refused, or sees no event leaves no gap before the next.
class PinnedStart {
 public:
  PinnedStart(const Warehouse& warehouse, const IngestOptions& options);

  // Where an earlier run began, for the streams in which the table has no mark.
  Marks recall(const Marks& table_marks);

  // Takes the first chunk after a start, which lists where the streams without a mark begin.
  void pin(const Chunk& first);

  // For when the table holds the marks.
  void release();

 private:
  Store& store_;
  std::string start_;
  std::string location_;  // Empty unless the sources are topics.
  bool exists_ = false;
};

}  // namespace frazil
