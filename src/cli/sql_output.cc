#include "cli/sql_output.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/json_text.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"

namespace frazil::cli {
namespace {

constexpr size_t kFlushBytes = 64 * kKB;
// A table is aligned, and so held, one page at a time.
constexpr size_t kPageRows = 1000;
constexpr size_t kPageBytes = 4 * kMB;

// Prints whatever is in `out`, then each row as `append_row` adds it there.
template <typename AppendRow>
int64_t print_rows(SqlResult& result, std::string& out, AppendRow append_row) {
  int64_t rows = 0;
  for (; result.next(); ++rows) {
    append_row(rows);
    if (out.size() >= kFlushBytes) {
      print(out);
      out.clear();
    }
  }
  print(out);
  return rows;
}

int64_t print_json(SqlResult& result, bool as_array) {
  std::vector<std::string> keys;
  for (const SqlColumn& column : result.columns()) {
    std::string& key = keys.emplace_back(keys.empty() ? "{" : ",");
    append_json_string(column.name, key);
    key += ':';
  }
  std::string out;
  const int64_t rows = print_rows(result, out, [&](int64_t row) {
    if (as_array) out += row == 0 ? "[\n" : ",\n";
    for (size_t i = 0; i < keys.size(); ++i) {
      out += keys[i];
      result.append_json(i, out);
    }
    out += as_array ? "}" : "}\n";
  });
  if (as_array) print(rows == 0 ? "[]\n" : "\n]\n");
  return rows;
}

bool is_signed_number(std::string_view text) {
  if (text.size() < 2 || (text[0] != '-' && text[0] != '+')) return false;
  if (!is_digit(text[1]) && text[1] != '.') return false;
  double ignored = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data() + 1, end, ignored).ptr == end;
}

bool is_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  if (text.empty()) return false;
  const char first = text.front();
  return (first == '=' || first == '+' || first == '-' || first == '@') && !is_signed_number(text);
}

class CsvWriter {
 public:
  explicit CsvWriter(bool raw) : raw_(raw), to_terminal_(!raw && ::isatty(STDOUT_FILENO) != 0) {}

  int64_t print(SqlResult& result) {
    const std::vector<SqlColumn>& columns = result.columns();
    for (const SqlColumn& column : columns) {
      const size_t start = out_.size();
      out_ += column.name;
      finish_field(start, SqlColumn::Kind::string);
      out_ += ',';
    }
    out_.back() = '\n';
    return print_rows(result, out_, [&](int64_t) {
      for (size_t i = 0; i < columns.size(); ++i) {
        const size_t start = out_.size();
        result.append_text(i, out_);
        if (!result.is_null(i)) finish_field(start, columns[i].kind);
        out_ += ',';
      }
      out_.back() = '\n';
    });
  }

 private:
  // Guards and quotes the field that ends `out_`. Only null is written as nothing at all.
  void finish_field(size_t start, SqlColumn::Kind kind) {
    if (kind == SqlColumn::Kind::number) return;
    const auto field = [&] { return std::string_view(out_).substr(start); };
    if (!raw_ && kind == SqlColumn::Kind::string && is_formula(field())) {
      out_.insert(start, 1, '\'');
    }
    if (to_terminal_) out_.replace(start, std::string::npos, printable(field()));

    // Some spreadsheets also end a field at a semicolon or tab, and would run what follows.
    const auto needs_quotes = [](char c) {
      return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t';
    };
    if (!field().empty() && std::ranges::none_of(field(), needs_quotes)) return;
    unquoted_ = field();
    out_.resize(start);
    out_ += '"';
    for (const char c : unquoted_) {
      if (c == '"') out_ += c;
      out_ += c;
    }
    out_ += '"';
  }

  bool raw_;
  bool to_terminal_;
  std::string out_;
  std::string unquoted_;
};

int64_t print_table(SqlResult& result) {
  std::vector<TextColumn> columns;
  for (const SqlColumn& column : result.columns()) {
    columns.push_back({column.name, column.kind == SqlColumn::Kind::number});
  }
  int64_t rows = 0;
  bool more = result.next();
  do {
    std::vector<std::vector<std::string>> page;
    for (size_t bytes = 0; more && page.size() < kPageRows && bytes < kPageBytes;) {
      std::vector<std::string>& row = page.emplace_back();
      row.reserve(columns.size());
      for (size_t i = 0; i < columns.size(); ++i) {
        bytes += row.emplace_back(result.is_null(i) ? "NULL" : result.text(i)).size();
      }
      more = result.next();
    }
    rows += std::ssize(page);
    print(render_table(columns, page).append(more ? "\n" : ""));
  } while (more);
  return rows;
}

int64_t print_plan(SqlResult& result) {
  std::string out;
  return print_rows(result, out, [&](int64_t) {
    const std::string plan = result.text(result.columns().size() - 1);
    for (const auto line : plan | std::views::split('\n')) {
      out.append(printable(std::string_view(line))) += '\n';
    }
  });
}

}  // namespace

int64_t print_result(SqlResult& result, const SqlOutput& output) {
  switch (output.format) {
    case SqlFormat::csv:
      return CsvWriter(output.raw).print(result);
    case SqlFormat::jsonl:
      return print_json(result, false);
    case SqlFormat::json:
      return print_json(result, true);
    case SqlFormat::table:
      break;
  }
  return result.is_plan() ? print_plan(result) : print_table(result);
}

}  // namespace frazil::cli
