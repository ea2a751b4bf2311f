#include "cli/output.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cwchar>
#include <ranges>
#include <utility>

#include "base/error.h"

namespace frazil::cli {
namespace {

// Makes this thread's wide-character functions speak UTF-8, whatever the user's locale.
class Utf8Scope {
 public:
  Utf8Scope() = default;
  Utf8Scope(const Utf8Scope&) = delete;
  Utf8Scope& operator=(const Utf8Scope&) = delete;
  ~Utf8Scope() { uselocale(previous_); }

 private:
  static locale_t utf8() {
    static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t previous_ = uselocale(utf8());
};

struct Cell {
  std::string text;
  size_t width = 0;
};

std::string escape(char c) {
  if (c == '\n') return "\\n";
  if (c == '\t') return "\\t";
  if (c == '\r') return "\\r";
  return fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
}

// The C0 and C1 controls, and those that reverse the direction of the text after them.
bool is_control(wchar_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

Cell make_cell(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return {std::string(text), text.size()};
  }
  const Utf8Scope utf8;
  Cell cell;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    if (length > text.size() || is_control(character)) {
      const std::string escaped = escape(text.front());
      cell.text += escaped;
      cell.width += escaped.size();
      length = 1;
    } else {
      cell.text += text.substr(0, length);
      const int width = wcwidth(character);
      cell.width += width < 0 ? 1 : width;
    }
    text.remove_prefix(length);
  }
  return cell;
}

}  // namespace

void print(std::string_view text) {
  while (!text.empty()) {
    const ssize_t put = ::write(STDOUT_FILENO, text.data(), text.size());
    if (put >= 0) {
      text.remove_prefix(put);
    } else if (errno == EPIPE) {
      throw ClosedPipe();
    } else if (errno == EAGAIN) {
      pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
      ::poll(&output, 1, -1);
    } else if (errno != EINTR) {
      fail_errno("write to", "standard output");
    }
  }
}

std::string printable(std::string_view text) {
  return make_cell(text).text;
}

void print_note(std::string_view message) {
  std::string text;
  for (const auto line : message | std::views::split('\n')) {
    text += printable(std::string_view(line)) + "\n";
  }
  std::fputs(text.c_str(), stderr);
}

void print_error(std::string_view message) {
  print_note(fmt::format("error: {}", message));
}

std::string render_table(const std::vector<TextColumn>& columns,
                         const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::string> titles(std::from_range,
                                  columns | std::views::transform(&TextColumn::title));
  std::vector<size_t> widths(columns.size());
  const auto measure = [&](const std::vector<std::string>& row) {
    for (auto [width, text] : std::views::zip(widths, row)) {
      width = std::max(width, make_cell(text).width);
    }
  };
  measure(titles);
  std::ranges::for_each(rows, measure);

  std::string table;
  const auto add_row = [&](const std::vector<std::string>& row) {
    size_t spaces = 0;  // Written only before more text, so that no line ends in padding.
    for (const auto [column, width, text] : std::views::zip(columns, widths, row)) {
      const Cell cell = make_cell(text);
      const size_t padding = width - cell.width;
      if (column.right_aligned) spaces += padding;
      if (!cell.text.empty()) table.append(std::exchange(spaces, 0), ' ').append(cell.text);
      spaces += (column.right_aligned ? 0 : padding) + 2;
    }
    table += '\n';
  };
  if (!std::ranges::all_of(titles, &std::string::empty)) {
    add_row(titles);
    for (auto [title, width] : std::views::zip(titles, widths)) title.assign(width, '-');
    add_row(titles);
  }
  std::ranges::for_each(rows, add_row);
  return table;
}

}  // namespace frazil::cli
