#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frazil/error.h"

namespace frazil::cli {

// Nobody reads standard output any more, as after `| head`. The program then ends quietly.
class ClosedPipe : public Error {
 public:
  ClosedPipe() : Error(ErrorKind::io, "standard output was closed") {}
};

// Writes to standard output, unbuffered. Throws if that fails, as on a full disk.
void print(std::string_view text);

// Text that cannot steer a terminal: control characters and invalid UTF-8 become escapes.
std::string printable(std::string_view text);

// These write to standard error.
void print_note(std::string_view message);
void print_error(std::string_view message);

struct TextColumn {
  std::string title;
  bool right_aligned = false;
};

// Rows under a header, aligned by their width on a terminal. Control characters are escaped.
// If every title is empty, there is no header.
std::string render_table(const std::vector<TextColumn>& columns,
                         const std::vector<std::vector<std::string>>& rows);

}  // namespace frazil::cli
