#include "ingest/json/framer.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "base/text.h"

namespace frazil {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr char kRecordSeparator = '\x1e';  // RFC 7464
constexpr char kDosEndOfFile = '\x1a';

using CharacterSet = std::array<bool, 256>;

constexpr CharacterSet set_of(std::string_view characters) {
  CharacterSet set{};
  for (const char c : characters) set[static_cast<uint8_t>(c)] = true;
  return set;
}

constexpr CharacterSet kStringStops = set_of("\"\\\n");
constexpr CharacterSet kStructureStops = set_of("\"{}[]\n");

size_t find_any(const CharacterSet& set, std::string_view text, size_t at) {
  while (at < text.size() && !set[static_cast<uint8_t>(text[at])]) ++at;
  return std::min(at, text.size());
}

size_t skip_spaces(std::string_view text, size_t at) {
  while (at < text.size() && is_space(text[at])) ++at;
  return at;
}

// Where the text before `end` stops, spaces aside. It must have some.
size_t trim_back(std::string_view text, size_t end) {
  while (is_space(text[end - 1])) --end;
  return end;
}

// From an opening quote to the closing one, or to the line break or end that cuts the string off.
size_t skip_string(std::string_view text, size_t at) {
  for (at = find_any(kStringStops, text, at + 1); at < text.size() && text[at] == '\\';) {
    const bool cut_off = at + 1 < text.size() && text[at + 1] == '\n';
    at = find_any(kStringStops, text, at + (cut_off ? 1 : 2));
  }
  return at;
}

// Whether an object that closes just before `at` is followed on its line by nothing but another.
bool closes_cleanly(std::string_view text, size_t at) {
  at = text.find_first_not_of(" \t\r,", at);
  return at == kNone || std::string_view("\n{\x1e\x1a\xef").contains(text[at]);
}

}  // namespace

size_t Framer::frame(std::string_view text, bool at_end, std::vector<Span>& records) {
  size_t line_end = 0;
  for (size_t at = skip_separators(text, 0);; at = skip_separators(text, at)) {
    if (at == text.size()) return at;
    // An array that begins beside the open one shows that to have been cut short.
    if (text[at] == '[' && at_line_start_ && indent_ <= array_indent_ && opened_on_one_line_)
      in_array_ = false;
    if (text[at] == '[' && !in_array_ && !seen_bare_object_) {
      const size_t first = skip_spaces(text, at + 1);
      if (first == text.size()) return at;
      in_array_ =
          text[first] == '{' || text[first] == ']' || text.substr(first).starts_with("null");
      if (in_array_) {
        array_indent_ = indent_;
        opened_on_one_line_ = !text.substr(at, first - at).contains('\n');
        at_line_start_ = false;
        ++at;
        continue;
      }
    }

    // The rest of a record that lost its start is indented like its members.
    if (text[at] == '{') record_indent_ = indent_;
    indent_ = std::min(indent_, record_indent_);

    std::optional<size_t> end;
    if (text[at] == '{' && !in_array_) {
      seen_bare_object_ = true;
      // The common case needs no scan: in JSON, a line that ends with } is never followed by {
      // within one value.
      if (line_end <= at) line_end = text.find('\n', at);
      if (line_end < text.size() - 1 && text[line_end + 1] == '{') {
        const size_t last = trim_back(text, line_end);
        if (text[last - 1] == '}') end = last;
      }
    }
    const bool is_line = end.has_value();
    if (!end) end = scan(text, at, at_end);
    if (!end) return at;
    last_took_one_line_ = is_line || !text.substr(at, *end - at).contains('\n');
    records.push_back({at, *end});
    at_line_start_ = false;
    at = *end;
  }
}

size_t Framer::skip_separators(std::string_view text, size_t at) {
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n') {
      at_line_start_ = true;
      indent_ = 0;
    } else if (c == ' ' || c == '\t') {
      indent_ += at_line_start_ ? 1 : 0;
    } else if (c == ']' && in_array_) {
      in_array_ = false;
    } else if (text.substr(at).starts_with(kByteOrderMark)) {
      at += kByteOrderMark.size() - 1;
    } else if (c != ',' && c != '\r' && c != kRecordSeparator && c != kDosEndOfFile) {
      break;
    }
  }
  return at;
}

std::optional<size_t> Framer::scan(std::string_view text, size_t begin, bool at_end) const {
  if (text[begin] == '{' || text[begin] == '[') return scan_container(text, begin, at_end);
  // What may be the rest of a damaged record takes its indented lines along. Other text is one
  // line.
  if (!in_array_ && std::string_view("\"}]:").contains(text[begin]))
    return end_of_damage(text, begin, at_end);
  const size_t after = text[begin] == '"' ? skip_string(text, begin) : begin + 1;
  if (text.substr(after).starts_with("\":")) return end_of_damage(text, begin, at_end);
  const size_t end = text.find_first_of(in_array_ ? ",]\n" : "\n", after);
  return end == kNone ? std::nullopt : std::optional(trim_back(text, end));
}

std::optional<size_t> Framer::scan_container(std::string_view text, size_t begin,
                                             bool at_end) const {
  // A pretty-printed record may be laid out flat, so its lines say less than its brackets.
  const size_t second = text.find_first_not_of(" \r", begin + 1);
  const bool pretty = second != kNone && text[second] == '\n' &&
                      text.substr(skip_spaces(text, second)).starts_with('"');
  std::string open;
  // The first line break at which the next record could begin, should this one prove unfinished.
  size_t first_break = kNone;
  const auto damaged_from = [&](size_t at) {
    const auto end = end_of_damage(text, std::min(at, first_break), at_end);
    return end || !at_end ? end : trim_back(text, text.size());
  };

  for (size_t at = begin; (at = find_any(kStructureStops, text, at)) < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = skip_string(text, at);
      if (at == text.size() || text[at] != '\n') continue;
      if (!pretty) return damaged_from(at);
      --at;
    } else if (c == '{' || c == '[') {
      open += c;
    } else if (c != '\n') {
      if (open.back() != (c == '}' ? '{' : '[')) return damaged_from(at);
      open.pop_back();
      if (!open.empty()) continue;
      return in_array_ || closes_cleanly(text, at + 1) ? at + 1 : damaged_from(at);
    } else {
      const size_t first = skip_spaces(text, at);
      if (first == text.size()) break;
      const bool continues = std::string_view("\"]:").contains(text[first]);
      if (!continues && may_begin_record(text, text.rfind('\n', first) + 1, first)) {
        const char before = text[trim_back(text, at) - 1];
        if (before != ':' && before != '[' && (before != ',' || open.back() == '{')) {
          return damaged_from(at);
        }
        if (!pretty) first_break = std::min(first_break, at);
      }
      at = first - 1;
    }
  }

  // The text ends inside the record. If that is a whole line, among records that take one each, it
  // was cut short. Otherwise its writer may have more to come.
  const size_t line_end = text.find('\n', begin);
  if (!at_end || line_end == kNone || pretty) return std::nullopt;
  if (line_end != first_break && skip_spaces(text, line_end) < text.size()) return std::nullopt;
  const size_t end = trim_back(text, line_end);
  const bool could_go_on = std::string_view("{[,:").contains(text[end - 1]);
  const bool cut_short = in_array_ ? last_took_one_line_ && trim(text).ends_with("\n]")
                                   : !could_go_on || (last_took_one_line_ && end > begin + 1);
  return cut_short ? std::optional(end) : std::nullopt;
}

std::optional<size_t> Framer::end_of_damage(std::string_view text, size_t from, bool at_end) const {
  for (size_t line_end = text.find('\n', from); line_end != kNone;) {
    const size_t first = skip_spaces(text, line_end);
    if (first == text.size() ? at_end
                             : may_begin_record(text, text.rfind('\n', first) + 1, first)) {
      return trim_back(text, line_end);
    }
    line_end = text.find('\n', first);
  }
  return std::nullopt;
}

// A record's own lines are indented further than its first, or close it.
bool Framer::may_begin_record(std::string_view text, size_t line_start, size_t first) const {
  const size_t indent = first - line_start;
  const char c = text[first];
  if (c == ']' && in_array_) return indent < indent_;
  return indent <= indent_ && c != '}' && c != ']' && c != ',';
}

}  // namespace frazil
