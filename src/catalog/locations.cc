#include "catalog/locations.h"

#include "base/error.h"
#include "base/text.h"

namespace frazil {
namespace {

// File systems allow 255. The rest is room for a suffix that makes a location unique.
constexpr size_t kMaxFolderBytes = 240;

bool is_plain(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.' ||
         static_cast<unsigned char>(c) >= 0x80;
}

std::string escape_folder(std::string_view name, bool reserved) {
  if (name.empty()) fail(ErrorKind::usage, "a table needs a namespace and a name");
  const bool escape_first = reserved || name.starts_with('.');
  std::string folder;
  for (const char c : name) {
    if (is_plain(c) && !(escape_first && folder.empty())) {
      folder += c;
    } else {
      folder += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  if (folder.size() > kMaxFolderBytes) {
    fail(ErrorKind::usage, "the name {} is too long: its folder needs {} bytes, and may have {}",
         name, folder.size(), kMaxFolderBytes);
  }
  return folder;
}

}  // namespace

std::string join_location(std::string_view folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

std::string namespace_folder(std::string_view space) {
  // Some file systems ignore case, and SQLite names its journals by adding to the file's name.
  const std::string lowered = to_lower(space);
  return escape_folder(space, lowered == kStateFolder || lowered.starts_with(kEmbeddedCatalogFile));
}

std::string table_folder(std::string_view name) {
  return escape_folder(name, false);
}

std::string metadata_file_location(const TableMetadata& table, std::string_view file_name) {
  const std::string usual = join_location(table.location, "metadata");
  return join_location(get_text(table.properties, "write.metadata.path", usual), file_name);
}

}  // namespace frazil
