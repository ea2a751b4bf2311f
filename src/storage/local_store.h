#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/store.h"

namespace frazil {

// Files on this machine, named by a path or a `file:` URI. Other schemes are `unsupported`.
std::shared_ptr<Store> make_local_store();

// As in every Iceberg library, a `file:` URI holds its path unescaped.
std::string local_path(std::string_view uri);

// Makes a folder and its parents so that they survive a power cut.
void create_folders(const std::string& path);

}  // namespace frazil
