#pragma once

#include <string>
#include <string_view>

#include "format/table_metadata.h"

namespace frazil {

// The folder of a warehouse that holds Frazil's own files, and the file of its embedded catalog.
inline constexpr std::string_view kStateFolder = "_frazil";
inline constexpr std::string_view kEmbeddedCatalogFile = "catalog.db";

// "`folder`/`name`", with one slash between them.
std::string join_location(std::string_view folder, std::string_view name);

// Names as single folders. They are escaped so that no two collide, none leaves its parent, and no
// namespace takes a name that the warehouse reserves. Throws a usage error if one is too long.
std::string namespace_folder(std::string_view space);
std::string table_folder(std::string_view name);

// Where a new metadata file, manifest list or manifest of this table goes.
std::string metadata_file_location(const TableMetadata& table, std::string_view file_name);

}  // namespace frazil
