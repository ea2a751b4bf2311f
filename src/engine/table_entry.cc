#include "engine/table_entry.h"

#include <charconv>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "base/text.h"
#include "base/time.h"
#include "engine/errors.h"
#include "engine/scan.h"
#include "engine/types.h"

namespace frazil::engine {
namespace {

class TableEntry : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& parent, duckdb::CreateTableInfo& info, ScanSource source)
      : TableCatalogEntry(parent.catalog, parent, info),
        source_(std::make_shared<const ScanSource>(std::move(source))) {}

  duckdb::TableFunction GetScanFunction(
      duckdb::ClientContext& context,
      duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override {
    return bind_scan(context, *this, source_, bind_data);
  }

  duckdb::virtual_column_map_t GetVirtualColumns() const override { return scan_virtual_columns(); }

  // The first thing that UPDATE, DELETE and MERGE ask for.
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { refuse_write(); }

  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(duckdb::ClientContext&,
                                                           duckdb::column_t) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext&) override { return {}; }

 private:
  std::shared_ptr<const ScanSource> source_;
};

const Snapshot& snapshot_at_time(duckdb::ClientContext& context, const ScanSource& source,
                                 const duckdb::Value& time) {
  const auto micros =
      time.CastAs(context, duckdb::LogicalTypeId::TIMESTAMP_TZ).GetValueUnsafe<int64_t>();
  const Snapshot* snapshot = source.table.metadata->snapshot_as_of(floor_div(micros, 1000));
  if (snapshot == nullptr) {
    fail(ErrorKind::not_found, "{0} has no snapshot as old as {1}; see `frazil history {0}`",
         to_string(source.name), time.ToString());
  }
  return *snapshot;
}

// A branch or tag by name, or else a snapshot by id.
const Snapshot& snapshot_at_version(const ScanSource& source, const std::string& version) {
  const TableMetadata& metadata = *source.table.metadata;
  const Snapshot* snapshot = nullptr;
  SnapshotId id = 0;
  const char* end = version.data() + version.size();
  if (const auto ref = metadata.refs.find(version); ref != metadata.refs.end()) {
    snapshot = metadata.find_snapshot(ref->second.snapshot_id);
  } else if (std::from_chars(version.data(), end, id) == std::from_chars_result{end, {}}) {
    snapshot = metadata.find_snapshot(id);
  }
  if (snapshot == nullptr) {
    fail(ErrorKind::not_found, "{0} has no snapshot, branch or tag '{1}'; see `frazil history {0}`",
         to_string(source.name), version);
  }
  return *snapshot;
}

void travel(duckdb::ClientContext& context, const duckdb::BoundAtClause& at, ScanSource& source) {
  if (at.GetValue().IsNull()) fail(ErrorKind::query, "AT ({} => ...) cannot be null", at.Unit());
  const TableMetadata& metadata = *source.table.metadata;
  if (equal_ignoring_case(at.Unit(), "timestamp")) {
    source.snapshot = &snapshot_at_time(context, source, at.GetValue());
  } else {
    const std::string version = at.GetValue().ToString();
    source.snapshot = &snapshot_at_version(source, version);
    // A branch goes on being written, so Iceberg gives it the table's present schema.
    const auto ref = metadata.refs.find(version);
    if (ref != metadata.refs.end() && !ref->second.is_tag) return;
  }
  if (source.snapshot->schema_id) source.schema = &metadata.schema(*source.snapshot->schema_id);
}

}  // namespace

std::unique_ptr<duckdb::TableCatalogEntry> make_table_entry(
    duckdb::ClientContext& context, duckdb::SchemaCatalogEntry& parent, const Warehouse& warehouse,
    const TableName& name, const TableVersion& table, const duckdb::BoundAtClause* at) {
  const TableMetadata& metadata = *table.metadata;
  ScanSource source = {warehouse, name, table, metadata.current_snapshot(), &metadata.schema()};
  if (at != nullptr) travel(context, *at, source);
  if (source.schema->fields.empty()) {
    fail(ErrorKind::unsupported, "cannot read {}: it has no columns", to_string(name));
  }
  source.columns = to_duckdb(source.schema->fields);
  source.name_mapping = read_name_mapping(metadata.properties);

  duckdb::CreateTableInfo info(parent, name.name);
  for (size_t i = 0; i < source.columns.size(); ++i) {
    const Field& field = source.schema->fields[i];
    duckdb::ColumnDefinition column(source.columns[i].first, source.columns[i].second);
    if (!field.doc.empty()) column.SetComment(field.doc);
    info.columns.AddColumn(std::move(column));
    if (field.required) {
      info.constraints.push_back(
          duckdb::make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(i)));
    }
  }
  return std::make_unique<TableEntry>(parent, info, std::move(source));
}

void refuse_write() {
  throw_into_duckdb({ErrorKind::unsupported,
                     "SQL cannot change Iceberg tables or namespaces yet; add rows with `frazil "
                     "ingest`, or use CREATE TEMP for a temporary one"});
}

}  // namespace frazil::engine
