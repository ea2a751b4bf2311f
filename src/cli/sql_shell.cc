#include "cli/sql_shell.h"

#include <histedit.h>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "cli/output.h"

namespace frazil::cli {
namespace {

constexpr int kHistoryEntries = 1000;

constexpr std::string_view kHelp =
    "End each statement with a semicolon. Ctrl-C cancels one, and Ctrl-D or quit leaves.\n"
    "Try: show tables;  describe NS.TABLE;  explain analyze select ...;";

// Empty if history is not to be kept.
std::string history_path() {
  if (const char* path = std::getenv("FRAZIL_HISTORY")) return path;
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.frazil_history" : std::string();
}

class LineEditor {
 public:
  LineEditor() {
    // Statements are UTF-8 whatever the locale says.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    // Prompts go to standard error, so that results alone can be sent to a file.
    editor_.reset(el_init("frazil", stdin, stderr, stderr));
    if (!editor_ || !history_) fail(ErrorKind::io, "cannot set up the terminal");
    edit_history(H_SETSIZE, kHistoryEntries);
    edit_history(H_SETUNIQUE, 1);
    edit_history(H_LOAD, path_.c_str());

    el_set(editor_.get(), EL_CLIENTDATA, this);
    el_set(editor_.get(), EL_PROMPT, &LineEditor::prompt_of);
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_SIGNAL, 1);
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(editor_.get(), EL_BIND, "\033[3~", "ed-delete-next-char", nullptr);
    el_source(editor_.get(), nullptr);
  }

  // A line with its line break. Empty after Ctrl-C, and none at the end of input.
  std::optional<std::string> read(const char* prompt) {
    prompt_ = prompt;
    int length = 0;
    if (const char* line = el_gets(editor_.get(), &length)) return line;
    const bool interrupted = length < 0 && errno == EINTR;
    std::fputs("\n", stderr);
    return interrupted ? std::optional(std::string()) : std::nullopt;
  }

  // Reloads first, so as to keep what other shells have added.
  void remember(std::string_view statement) {
    const std::string entry(trim(statement));
    if (!path_.empty() && saved_) {
      edit_history(H_CLEAR);
      edit_history(H_LOAD, path_.c_str());
    }
    edit_history(H_ENTER, entry.c_str());
    saved_ = !path_.empty() && edit_history(H_SAVE, path_.c_str()) > 0;
  }

 private:
  static const char* prompt_of(EditLine* editor) {
    LineEditor* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return self->prompt_;
  }

  template <typename... Args>
  int edit_history(int operation, Args... args) {
    HistEvent event;
    return history(history_.get(), &event, operation, args...);
  }

  std::unique_ptr<History, decltype(&history_end)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, decltype(&el_end)> editor_{nullptr, el_end};
  std::string path_ = history_path();
  bool saved_ = true;
  const char* prompt_ = "";
};

// The shell's own commands, which take no semicolon and may start as in other shells.
bool is_command(std::string_view line, std::initializer_list<std::string_view> spellings) {
  line = trim(line);
  if (line.starts_with('.') || line.starts_with('\\')) line.remove_prefix(1);
  if (line.ends_with(';')) line.remove_suffix(1);
  for (const std::string_view spelling : spellings) {
    if (equal_ignoring_case(line, spelling)) return true;
  }
  return false;
}

void run_and_report(SqlSession& session, std::string_view sql, const SqlOutput& output) {
  int64_t start_ms = steady_ms();
  try {
    session.run(sql, [&](SqlResult& result) {
      const int64_t rows = print_result(result, output);
      const int64_t elapsed_ms = steady_ms() - start_ms;
      start_ms += elapsed_ms;
      if (result.is_plan()) return;
      print_note(fmt::format("({} in {:.3f} s)", format_count(rows, "row"), elapsed_ms / 1000.0));
    });
  } catch (const ClosedPipe&) {
    throw;
  } catch (const Error& error) {
    print_error(error.what());
  }
}

}  // namespace

void run_sql_shell(SqlSession& session, const SqlOutput& output) {
  LineEditor editor;
  print_note(kHelp);
  std::string sql;
  while (const auto line = editor.read(sql.empty() ? "frazil> " : "   ...> ")) {
    if (line->empty()) sql.clear();
    if (sql.empty()) {
      if (is_command(*line, {"quit", "exit", "q"})) return;
      const bool wants_help = is_command(*line, {"help", "?"});
      if (wants_help) print_note(kHelp);
      if (wants_help || trim(*line).empty()) continue;
    }
    sql += *line;
    if (!ends_statement(sql)) continue;
    editor.remember(sql);
    run_and_report(session, sql, output);
    sql.clear();
  }
}

}  // namespace frazil::cli
