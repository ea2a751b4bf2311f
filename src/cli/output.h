#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace frazil::cli {

// Writes to standard output. Throws if that fails, as on a full disk.
void print(std::string_view text);

struct TextColumn {
  std::string title;
  bool right_aligned = false;
};

// Rows under a header, aligned by their width on a terminal. Control characters are escaped.
std::string render_table(const std::vector<TextColumn>& columns,
                         const std::vector<std::vector<std::string>>& rows);

}  // namespace frazil::cli
