#include "ingest/files/file_history.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/log.h"
#include "base/string_map.h"
#include "base/text.h"
#include "format/json.h"
#include "ingest/files/input_stream.h"
#include "ingest/files/text_hash.h"

namespace frazil {
namespace {

using Entry = const Marks::value_type*;

// "logs/app.log" for logs/app.log.2.gz and logs/app.log-20260901. Only within a family does the
// same text mean the same events: other files may well be alike by chance.
std::string_view family_of(std::string_view path) {
  for (const std::string_view suffix : {".gz", ".zst"}) {
    if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
  }
  const std::string_view stem = path.substr(0, path.find_last_not_of("0123456789.-_") + 1);
  const bool numbered = stem.size() < path.size() && !is_digit(path[stem.size()]);
  return numbered && stem.substr(stem.rfind('/') + 1).contains('.') ? stem : path;
}

// The furthest of the marks whose text the file begins with, or null.
Entry longest_match(const std::string& path, std::vector<Entry> marks) {
  std::ranges::sort(marks, {}, [](Entry entry) { return entry->second.position; });
  InputStream input(path, {});
  TextHash hash;
  Buffer<char> block;
  int64_t position = 0;
  Entry found = nullptr;
  for (const Entry entry : marks) {
    while (position < entry->second.position) {
      block.resize(std::min<size_t>(entry->second.position - position, Chunk::kTargetBytes));
      block.resize(input.read(block, 0));
      if (input.ended()) return found;
      hash.add(block.view());
      position += std::ssize(block);
    }
    if (hash.digest() == FileProof::parse(entry->second.proof).hash) found = entry;
  }
  return found;
}

bool holds(const std::string& path, Entry entry) {
  return ::access(path.c_str(), F_OK) == 0 && longest_match(path, {entry}) != nullptr;
}

class History {
 public:
  explicit History(const Marks& stored) : stored_(stored) {
    for (const auto& entry : stored) {
      if (entry.second.position == 0) continue;
      std::string identity = FileProof::parse(entry.second.proof).identity;
      if (!identity.empty()) by_identity_.emplace(std::move(identity), &entry);
      families_[std::string(family_of(entry.first))].push_back(&entry);
    }
  }

  void follow_rename(const InputFileInfo& file) {
    const std::string name = stream_name(file);
    const auto same = by_identity_.find(file.identity);
    if (same == by_identity_.end() || same->second->first == name) return;
    changes.try_emplace(same->second->first);
    changes[name] = same->second->second;
    renamed_[same->second] = &file;
  }

  void follow_copy(const InputFileInfo& file) {
    if (by_identity_.contains(file.identity)) return;
    const std::string name = stream_name(file);
    const auto family = families_.find(family_of(name));
    if (family == families_.end() || is_drained(file)) return;
    if (family->second.size() == 1 && family->second[0]->first == name) return;
    const Entry original = longest_match(file.path, family->second);
    if (original == nullptr || original->first == name) return;
    const FileProof proof{FileProof::parse(original->second.proof).hash, file.identity};
    changes[name] = {original->second.position, proof.spell()};
    if (const auto moved = renamed_.find(original); moved == renamed_.end()) {
      if (!holds(original->first, original)) changes.try_emplace(original->first);
    } else if (!holds(moved->second->path, original)) {
      changes[stream_name(*moved->second)] = {};
    }
  }

  void accept_if_replaced(const InputFileInfo& file) {
    const std::string name = stream_name(file);
    const Marks& marks = changes.contains(name) ? changes : stored_;
    const auto own = marks.find(name);
    if (own == marks.end() || own->second.position == 0 || is_drained(file)) return;
    if (holds(file.path, &*own)) return;
    log::warn("{} was replaced, and is taken as a new file", file.path);
    changes[name] = {};
  }

  Marks changes;

 private:
  bool is_drained(const InputFileInfo& file) const {
    const auto own = stored_.find(stream_name(file));
    return own != stored_.end() &&
           FileProof::parse(own->second.proof).drained_version == file.version;
  }

  const Marks& stored_;
  StringMap<Entry> by_identity_;
  StringMap<std::vector<Entry>> families_;
  std::map<Entry, const InputFileInfo*> renamed_;
};

}  // namespace

FileProof FileProof::parse(std::string_view proof) {
  std::vector<std::string_view> parts = split(proof, ',');
  parts.resize(3);
  return {std::string(parts[0]), std::string(parts[1]), std::string(parts[2])};
}

std::string FileProof::spell() const {
  return fmt::format("{},{},{}", hash, identity, drained_version);
}

std::string stream_name(const InputFileInfo& file) {
  return is_valid_utf8(file.path) ? file.path : fmt::format("{:?}", file.path);
}

Marks follow_files(const std::vector<InputFileInfo>& files, const Marks& stored,
                   bool accept_replaced) {
  History history(stored);
  for (const InputFileInfo& file : files) history.follow_rename(file);
  for (const InputFileInfo& file : files) history.follow_copy(file);
  if (accept_replaced) {
    for (const InputFileInfo& file : files) history.accept_if_replaced(file);
  }
  return std::move(history.changes);
}

}  // namespace frazil
