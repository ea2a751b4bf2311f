#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace frazil {

// Finds where records begin and end in JSON Lines, concatenated or pretty-printed JSON, and
// top-level arrays, without parsing them. Damaged text is a record too, and ends where the layout
// shows the next one to begin, so that damage does not spread.
class Framer {
 public:
  struct Span {
    size_t begin;
    size_t end;
  };

  // Appends the records of `text`, and returns how much of it is used up. The next call begins with
  // the rest. At the end of the input, the rest is a record that its writer may not have finished.
  size_t frame(std::string_view text, bool at_end, std::vector<Span>& records);

  // Whether a top-level array has yet to close.
  bool in_array() const { return in_array_; }

 private:
  size_t skip_separators(std::string_view text, size_t at);
  std::optional<size_t> scan(std::string_view text, size_t begin, bool at_end) const;
  std::optional<size_t> scan_container(std::string_view text, size_t begin, bool at_end) const;
  std::optional<size_t> end_of_damage(std::string_view text, size_t from, bool at_end) const;
  bool may_begin_record(std::string_view text, size_t line_start, size_t first) const;

  bool seen_bare_object_ = false;  // From then on, an array is not a list of records.
  bool in_array_ = false;
  bool opened_on_one_line_ = false;  // Whether the array's first record is on its first line.
  size_t array_indent_ = 0;
  size_t record_indent_ = SIZE_MAX;  // That of the last object.
  bool last_took_one_line_ = false;
  bool at_line_start_ = true;
  size_t indent_ = 0;  // Of the line on which the current record begins.
};

}  // namespace frazil
