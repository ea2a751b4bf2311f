#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <duckdb/execution/executor.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/showref.hpp>

#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "engine/errors.h"
#include "engine/int96.h"
#include "engine/sql_text.h"
#include "engine/store_file_system.h"
#include "engine/time_zone.h"
#include "engine/value_writer.h"
#include "engine/warehouse_catalog.h"
#include "frazil/sql.h"

namespace frazil {
namespace {

using Statement = duckdb::unique_ptr<duckdb::SQLStatement>;

constexpr const char* kSetUp =
    "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';"
    "ATTACH '' AS warehouse (TYPE frazil); USE warehouse";

// DuckDB's own SHOW TABLES lists only the current schema.
constexpr const char* kShowTables =
    "SELECT if(temporary, 'temp', schema_name) AS namespace, name FROM ("
    "SELECT temporary, schema_name, table_name AS name FROM duckdb_tables() UNION ALL "
    "SELECT temporary, schema_name, view_name FROM duckdb_views() WHERE NOT internal) ORDER BY ALL";

// Rethrows what DuckDB throws, rather than returns, as an Error.
template <typename Work>
decltype(auto) from_duckdb(Work&& work, const std::string& sql = {}) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& thrown) {
    duckdb::ErrorData error(thrown);
    if (!error.RawMessage().contains("\nLINE ")) error.AddErrorLocation(sql);
    engine::throw_from_duckdb(error);
  }
}

// DuckDB makes and removes this folder as it needs it, inside one that only this user can read.
// Empty if there is no such place.
std::string spill_folder() {
  const char* temp = std::getenv("TMPDIR");
  const std::string parent =
      fmt::format("{}/frazil-{}", temp != nullptr && *temp != '\0' ? temp : "/tmp", ::getuid());
  ::mkdir(parent.c_str(), S_IRWXU);
  struct stat found = {};
  if (::lstat(parent.c_str(), &found) == 0 && found.st_uid == ::getuid() &&
      (found.st_mode & (S_IFMT | S_IRWXG | S_IRWXO)) == S_IFDIR) {
    return parent + "/" + random_uuid();
  }
  log::warn("queries cannot spill to disk: {} is not a private folder; set TMPDIR", parent);
  return {};
}

duckdb::DuckDB open_database(const WarehouseOptions& options) {
  duckdb::DBConfig config;
  config.file_system = engine::make_file_system();
  if (options.threads > 0) config.options.maximum_threads = options.threads;
  if (options.memory_bytes > 0) config.options.maximum_memory = options.memory_bytes;
  config.options.temporary_directory = spill_folder();
  config.options.use_temporary_directory = !config.options.temporary_directory.empty();
  for (const char* off : {"autoinstall_known_extensions", "autoload_known_extensions",
                          "enable_external_file_cache"}) {
    config.SetOptionByName(off, duckdb::Value::BOOLEAN(false));
  }
  return duckdb::DuckDB(nullptr, &config);
}

bool is_show_tables(const duckdb::SQLStatement& statement) {
  const auto* select = dynamic_cast<const duckdb::SelectStatement*>(&statement);
  if (select == nullptr) return false;
  const auto* node = dynamic_cast<const duckdb::SelectNode*>(select->node.get());
  if (node == nullptr) return false;
  const auto* show = dynamic_cast<const duckdb::ShowRef*>(node->from_table.get());
  return show != nullptr && equal_ignoring_case(show->table_name, "\"tables\"");
}

SqlColumn::Kind kind_of(const duckdb::LogicalType& type) {
  using enum duckdb::LogicalTypeId;
  if (engine::is_number(type)) return SqlColumn::Kind::number;
  const auto id = type.id();
  return id == VARCHAR || id == ENUM || id == UNION || id == VARIANT ? SqlColumn::Kind::string
                                                                     : SqlColumn::Kind::other;
}

// A worker that fails interrupts the others. Fetching would report only that interruption, and
// discard its cause.
void wait_for_rows(duckdb::StreamQueryResult& stream) {
  if (!stream.IsOpen()) return;
  try {
    for (auto state = stream.ExecuteTask(); !duckdb::StreamQueryResult::IsChunkReady(state);
         state = stream.ExecuteTask()) {
      if (state == duckdb::StreamExecutionResult::BLOCKED) stream.WaitForTask();
    }
  } catch (const duckdb::InterruptException&) {
    duckdb::Executor& executor = stream.context->GetExecutor();
    if (executor.HasError()) engine::throw_from_duckdb(executor.GetError());
    throw;
  }
  if (stream.HasError()) engine::throw_from_duckdb(stream.GetErrorObject());
}

class StreamedResult : public SqlResult {
 public:
  StreamedResult(duckdb::QueryResult& result, const std::atomic<bool>& cancelled)
      : result_(result), cancelled_(cancelled) {
    duckdb::vector<std::string> names = result.names;
    duckdb::QueryResult::DeduplicateColumns(names);
    for (size_t i = 0; i < names.size(); ++i) {
      columns_.push_back({names[i], result.types[i].ToString(), kind_of(result.types[i])});
    }
  }

  const std::vector<SqlColumn>& columns() const override { return columns_; }
  bool is_plan() const override {
    return result_.statement_type == duckdb::StatementType::EXPLAIN_STATEMENT;
  }

  bool next() override {
    if (chunk_ && ++row_ < chunk_->size()) return true;
    return !ended_ && from_duckdb([&] { return fetch(); });
  }

  bool is_null(size_t column) const override { return writers_.at(column).is_null(row_); }
  void append_text(size_t column, std::string& out) const override {
    writers_.at(column).append_text(row_, out);
  }
  void append_json(size_t column, std::string& out) const override {
    writers_.at(column).append_json(row_, out);
  }

 private:
  bool fetch() {
    if (cancelled_) throw duckdb::InterruptException();
    if (result_.type == duckdb::QueryResultType::STREAM_RESULT) {
      wait_for_rows(result_.Cast<duckdb::StreamQueryResult>());
    }
    writers_.clear();
    row_ = 0;
    chunk_ = result_.FetchRaw();
    if (result_.HasError()) engine::throw_from_duckdb(result_.GetErrorObject());
    ended_ = !chunk_ || chunk_->size() == 0;
    if (ended_) return false;
    for (duckdb::Vector& values : chunk_->data) writers_.emplace_back(values, chunk_->size());
    return true;
  }

  duckdb::QueryResult& result_;
  const std::atomic<bool>& cancelled_;
  std::vector<SqlColumn> columns_;
  duckdb::unique_ptr<duckdb::DataChunk> chunk_;
  std::vector<engine::ValueWriter> writers_;
  size_t row_ = 0;
  bool ended_ = false;
};

}  // namespace

struct SqlSession::State {
  explicit State(const Warehouse& shown)
      : warehouse(shown), database(open_database(shown.options())), connection(database) {
    engine::register_int96_casts(database.instance->config);
    engine::register_utc_casts(database.instance->config);
    engine::register_warehouse(database.instance->config, warehouse);
    const auto result = connection.Query(kSetUp);
    if (result->HasError()) result->ThrowError();
  }

  duckdb::unique_ptr<duckdb::QueryResult> start(Statement statement) {
    if (statement->type == duckdb::StatementType::LOAD_STATEMENT ||
        statement->type == duckdb::StatementType::UPDATE_EXTENSIONS_STATEMENT) {
      fail(ErrorKind::unsupported,
           "DuckDB extensions cannot be installed or loaded; Parquet, JSON and ICU are built in");
    }
    if (is_show_tables(*statement)) {
      statement = std::move(connection.ExtractStatements(kShowTables)[0]);
    }
    const auto pending = connection.PendingQuery(std::move(statement),
                                                 duckdb::QueryResultOutputType::ALLOW_STREAMING);
    if (pending->HasError()) engine::throw_from_duckdb(pending->GetErrorObject());
    // DuckDB forgets an interruption when a statement begins.
    if (cancelled) connection.Interrupt();
    auto result = pending->Execute();
    if (result->HasError()) engine::throw_from_duckdb(result->GetErrorObject());
    return result;
  }

  Warehouse warehouse;
  duckdb::DuckDB database;
  duckdb::Connection connection;
  std::atomic<bool> cancelled = false;
};

SqlSession::SqlSession(const Warehouse& warehouse)
    : state_(from_duckdb([&] { return std::make_unique<State>(warehouse); })) {}

SqlSession::~SqlSession() = default;

void SqlSession::run(std::string_view sql, const std::function<void(SqlResult&)>& read) {
  // DuckDB would take the text to end there, and run only a part of it.
  if (sql.contains('\0')) fail(ErrorKind::query, "the SQL text holds a zero byte");
  state_->cancelled = false;
  const std::string text = engine::quote_namespaces(sql, *state_->warehouse.catalog());
  auto statements = from_duckdb([&] { return state_->connection.ExtractStatements(text); }, text);

  for (Statement& statement : statements) {
    const auto result = from_duckdb([&] { return state_->start(std::move(statement)); });
    StreamedResult rows(*result, state_->cancelled);
    if (result->properties.return_type == duckdb::StatementReturnType::QUERY_RESULT) {
      read(rows);
    } else {
      while (rows.next()) {
      }
    }
  }
}

void SqlSession::cancel() noexcept {
  state_->cancelled = true;
  state_->connection.Interrupt();
}

}  // namespace frazil
