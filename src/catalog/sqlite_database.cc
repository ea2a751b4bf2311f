#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <system_error>

#include "base/error.h"
#include "catalog/sql_database.h"
#include "storage/local_store.h"

namespace frazil {
namespace {

constexpr int kBusyTimeoutSeconds = 60;

using Connection = std::unique_ptr<sqlite3, decltype([](sqlite3* db) { sqlite3_close(db); })>;
using Prepared =
    std::unique_ptr<sqlite3_stmt, decltype([](sqlite3_stmt* stmt) { sqlite3_finalize(stmt); })>;

std::string describe_failure(sqlite3* db) {
  switch (sqlite3_errcode(db)) {
    case SQLITE_BUSY:
      return fmt::format("another program has kept it locked for {} s", kBusyTimeoutSeconds);
    case SQLITE_FULL:
      return std::generic_category().message(ENOSPC);
    case SQLITE_READONLY:
      if (sqlite3_extended_errcode(db) == SQLITE_READONLY_DBMOVED) return "it was moved or deleted";
      return "it or its folder is read-only";
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      if (const int code = sqlite3_system_errno(db)) return std::generic_category().message(code);
      [[fallthrough]];
    default:
      return sqlite3_errmsg(db);
  }
}

// The journal mode is left alone: with a write-ahead log, readers too would need to write.
class SqliteDatabase final : public SqlDatabase {
 public:
  explicit SqliteDatabase(std::string path) : path_(std::move(path)) {}

  std::vector<std::string> columns(const std::string& table) override {
    if (::access(path_.c_str(), F_OK) != 0) {
      if (errno == ENOENT) return {};
      fail_errno("open the catalog", path_);
    }
    return query({"SELECT name FROM pragma_table_info($1)", {table}});
  }

  std::vector<std::string> query(const SqlStatement& statement) override {
    const std::scoped_lock lock(mutex_);
    connect(0);
    return run(statement, "read");
  }

  int64_t write(std::span<const SqlStatement> statements) override {
    const std::scoped_lock lock(mutex_);
    if (!db_) create_folders(path_.substr(0, path_.rfind('/') + 1));
    connect(SQLITE_OPEN_CREATE);
    // EXTRA also syncs the journal's removal, which is the moment of the commit.
    run({"PRAGMA synchronous = EXTRA"}, "write");
    run({"BEGIN IMMEDIATE"}, "write");
    try {
      for (const SqlStatement& statement : statements) run(statement, "write");
      const int64_t changed = sqlite3_changes64(db_.get());
      commit();
      return changed;
    } catch (...) {
      db_.reset();  // Closing rolls back, whatever state the failure left.
      throw;
    }
  }

 private:
  // SQLite falls back to reading only if the file is write-protected.
  void connect(int extra_flags) {
    if (db_) return;
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | extra_flags, nullptr);
    Connection db(opened);
    if (status != SQLITE_OK) {
      fail(ErrorKind::io, "cannot open the catalog {}: {}", path_, describe_failure(opened));
    }
    sqlite3_busy_timeout(opened, kBusyTimeoutSeconds * 1000);
    db_ = std::move(db);
  }

  std::vector<std::string> run(const SqlStatement& statement, std::string_view action) {
    sqlite3_stmt* stmt = nullptr;
    int status = sqlite3_prepare_v2(db_.get(), statement.sql.c_str(), -1, &stmt, nullptr);
    const Prepared prepared(stmt);
    for (size_t i = 0; status == SQLITE_OK && i < statement.parameters.size(); ++i) {
      const std::string& text = statement.parameters[i];
      const int slot = sqlite3_bind_parameter_index(stmt, fmt::format("${}", i + 1).c_str());
      status =
          sqlite3_bind_text64(stmt, slot, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    std::vector<std::string> rows;
    if (status == SQLITE_OK) {
      while ((status = sqlite3_step(stmt)) == SQLITE_ROW) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(stmt, 0));
        if (text) rows.emplace_back(text, sqlite3_column_bytes(stmt, 0));
      }
    }
    if (status != SQLITE_DONE) {
      const bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
      fail(damaged ? ErrorKind::invalid_data : ErrorKind::io, "cannot {} the catalog {}: {}",
           action, path_, describe_failure(db_.get()));
    }
    return rows;
  }

  void commit() {
    const int status = sqlite3_exec(db_.get(), "COMMIT", nullptr, nullptr, nullptr);
    if (status == SQLITE_OK) return;
    // Locks and space are needed only before the moment of the commit.
    const bool unchanged = status == SQLITE_BUSY || status == SQLITE_FULL;
    fail(unchanged ? ErrorKind::io : ErrorKind::commit_unknown, "cannot write the catalog {}: {}",
         path_, describe_failure(db_.get()));
  }

  std::string path_;
  std::mutex mutex_;
  Connection db_;
};

}  // namespace

std::unique_ptr<SqlDatabase> open_sqlite_database(std::string path) {
  return std::make_unique<SqliteDatabase>(std::move(path));
}

}  // namespace frazil
