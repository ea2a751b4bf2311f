#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingest/files/input_files.h"
#include "ingest/source.h"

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

// The marks that must change because their text now has another name: it was renamed, or a log's
// rotation copied or compressed it. The name that it left is free for a new file. With
// `accept_replaced`, so is that of any file whose text is no longer what the table holds.
Marks follow_files(const std::vector<InputFileInfo>& files, const Marks& stored,
                   bool accept_replaced);

}  // namespace frazil
