#include "engine/data_file_reader.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>

#include "engine/errors.h"
#include "engine/file_layout.h"
#include "engine/hadoop_lz4.h"
#include "engine/store_file_system.h"

namespace frazil::engine {
namespace {

using duckdb::BoundCastExpression;
using duckdb::BoundReferenceExpression;
using duckdb::make_uniq;
using ParquetType = duckdb_parquet::Type;

// DuckDB reports some damage without naming the file, and some as an internal error, after which
// it refuses every query.
class DataFileReader : public duckdb::ParquetReader {
 public:
  using ParquetReader::ParquetReader;

  duckdb::AsyncResult Scan(duckdb::ClientContext& context, duckdb::GlobalTableFunctionState& global,
                           duckdb::LocalTableFunctionState& local,
                           duckdb::DataChunk& chunk) override {
    try {
      return ParquetReader::Scan(context, global, local, chunk);
    } catch (const std::exception& thrown) {
      using enum duckdb::ExceptionType;
      const duckdb::ErrorData error(thrown);
      if (error.Type() != INTERNAL && error.Type() != INVALID) throw;
      throw_into_duckdb({ErrorKind::invalid_data,
                         fmt::format("cannot read {}: {}", file.path, error.RawMessage())});
    }
  }
};

// DuckDB would skip row groups that hold a match on the word of these.
void drop_misleading_statistics(duckdb_parquet::ColumnMetaData& chunk) {
  // The deprecated bounds order bytes as signed.
  if (chunk.type == ParquetType::BYTE_ARRAY || chunk.type == ParquetType::FIXED_LEN_BYTE_ARRAY) {
    chunk.statistics.__isset.min = chunk.statistics.__isset.max = false;
  }
  // A Bloom filter tells -0.0 from 0.0, and one NaN from another.
  if (chunk.type == ParquetType::FLOAT || chunk.type == ParquetType::DOUBLE) {
    chunk.__isset.bloom_filter_offset = false;
  }
}

void check_matches_manifest(const ScanSource& source, const DataFile& file, std::string_view unit,
                            int64_t found, int64_t recorded) {
  if (found == recorded) return;
  fail(ErrorKind::invalid_data,
       "data file {} has {} {}, but its manifest says {}; `frazil check {}` lists the damage",
       file.path, found, unit, recorded, to_string(source.name));
}

bool passes(duckdb::ClientContext& context, const duckdb::TableFilter& filter,
            const duckdb::Expression& constant) {
  const duckdb::Value outcome =
      duckdb::ExpressionExecutor::EvaluateScalar(context, *filter.ToExpression(constant), true);
  return !outcome.IsNull() && outcome.GetValue<bool>();
}

// Adds a column to what the reader reads, and returns what makes the table's column from that.
duckdb::unique_ptr<duckdb::Expression> add_column(duckdb::ClientContext& context,
                                                  duckdb::ParquetReader& reader,
                                                  StoredColumn column,
                                                  const duckdb::LogicalType& type,
                                                  const duckdb::TableFilter* filter) {
  const size_t position = reader.columns.size();
  const duckdb::LogicalType stored = column.schema.type;
  reader.columns.emplace_back(column.schema.name, stored);
  reader.column_ids.emplace_back(position);
  reader.column_indexes.emplace_back(position, std::move(column.members));
  reader.root_schema->children.push_back(std::move(column.schema));

  const auto cast_from = [&](size_t input) {
    return BoundCastExpression::AddCastToType(
        context, make_uniq<BoundReferenceExpression>(stored, input), type);
  };
  if (filter == nullptr) return cast_from(position);

  // The filter speaks of the table's type, so the reader must cast before it applies it.
  if (!reader.filters) reader.filters = make_uniq<duckdb::TableFilterSet>();
  reader.filters->filters.emplace(position, filter->Copy());
  if (stored != type) reader.expression_map.emplace(position, cast_from(0));
  return make_uniq<BoundReferenceExpression>(type, position);
}

}  // namespace

duckdb::shared_ptr<duckdb::BaseFileReader> open_data_file(duckdb::ClientContext& context,
                                                          const ScanSource& source,
                                                          const DataFile& file) {
  const auto stored = duckdb::make_shared_ptr<StoredFile>(source.table.store->open(file.path));
  check_matches_manifest(source, file, "bytes", stored->input->size(), file.size_bytes);

  duckdb::OpenFileInfo info(file.path);
  info.extended_info = stored;
  duckdb::ParquetOptions options;
  options.can_have_nan = true;  // Parquet's bounds leave NaN out.
  duckdb::shared_ptr<duckdb::ParquetReader> reader;
  try {
    reader = duckdb::make_shared_ptr<DataFileReader>(context, info, options);
  } catch (const std::exception& error) {
    fail(ErrorKind::invalid_data, "cannot read the footer of {}: {}", file.path,
         duckdb::ErrorData(error).RawMessage());
  }

  // No other reader shares this footer.
  auto& footer = const_cast<duckdb_parquet::FileMetaData&>(*reader->GetFileMetadata());
  if (footer.__isset.encryption_algorithm) {
    fail(ErrorKind::unsupported, "cannot read {}: encryption is not supported yet", file.path);
  }
  int64_t rows = 0;
  for (duckdb_parquet::RowGroup& group : footer.row_groups) {
    rows += group.num_rows;
    for (auto& chunk : group.columns) drop_misleading_statistics(chunk.meta_data);
  }
  check_matches_manifest(source, file, "rows", rows, file.record_count);
  stored->input = unpack_hadoop_lz4(std::move(stored->input), file.path, footer);
  return reader;
}

bool prepare_data_file(duckdb::ClientContext& context, const ScanSource& source,
                       const DataFile& file, const duckdb::vector<duckdb::ColumnIndex>& columns,
                       const duckdb::TableFilterSet* filters, duckdb::MultiFileReaderData& opened) {
  auto& reader = static_cast<duckdb::ParquetReader&>(*opened.reader);
  std::vector<FileColumn> found = find_columns(source, file, reader, columns);
  reader.columns.clear();
  reader.root_schema->children.clear();

  for (size_t i = 0; i < found.size(); ++i) {
    const duckdb::TableFilter* filter = nullptr;
    if (filters != nullptr && filters->filters.contains(i)) filter = filters->filters.at(i).get();

    if (auto* stored = std::get_if<StoredColumn>(&found[i])) {
      const auto& type = source.columns[columns[i].GetPrimaryIndex()].second;
      opened.expressions.push_back(add_column(context, reader, std::move(*stored), type, filter));
      continue;
    }
    opened.expressions.push_back(
        make_uniq<duckdb::BoundConstantExpression>(std::get<duckdb::Value>(found[i])));
    if (filter != nullptr && !passes(context, *filter, *opened.expressions.back())) return false;
  }
  // The reader needs a column even to count rows. This one costs nothing.
  if (reader.columns.empty()) {
    reader.AddVirtualColumn(duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER);
  }
  return true;
}

}  // namespace frazil::engine
