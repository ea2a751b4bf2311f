#include "engine/scan.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/execution/operator/scan/physical_table_scan.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>

#include "engine/data_file_reader.h"
#include "engine/errors.h"
#include "engine/filters.h"
#include "engine/planned_files.h"

namespace frazil::engine {
namespace {

using duckdb::ClientContext;
using duckdb::LogicalType;
using duckdb::MultiFileBindData;
using duckdb::MultiFileGlobalState;
using Details = duckdb::InsertionOrderPreservingMap<std::string>;

// What a scan's callbacks, which are plain functions, need to know.
struct ScanInfo : duckdb::TableFunctionInfo {
  std::shared_ptr<const ScanSource> source;
  duckdb::TableCatalogEntry* entry = nullptr;  // Lasts as long as the transaction.
  duckdb::table_function_init_global_t start_parquet_scan = nullptr;
};

class TableReader : public duckdb::MultiFileReader {
 public:
  explicit TableReader(ScanInfo info) : info_(std::move(info)) {}

  static const ScanInfo& info_of(const duckdb::FunctionData& bind_data) {
    return bind_data.Cast<MultiFileBindData>().multi_file_reader->Cast<TableReader>().info_;
  }

  duckdb::unique_ptr<MultiFileReader> Copy() const override {
    return duckdb::make_uniq<TableReader>(info_);
  }

  duckdb::shared_ptr<duckdb::MultiFileList> CreateFileList(ClientContext&,
                                                           const duckdb::vector<std::string>&,
                                                           const duckdb::FileGlobInput&) override {
    return duckdb::make_shared_ptr<PlannedFiles>(info_.source);
  }

  bool Bind(duckdb::MultiFileOptions&, duckdb::MultiFileList&, duckdb::vector<LogicalType>& types,
            duckdb::vector<std::string>& names, duckdb::MultiFileReaderBindData&) override {
    for (const auto& [name, type] : info_.source->columns) {
      names.push_back(name);
      types.push_back(type);
    }
    return true;
  }

  // Each run of the scan gets a list of its own, for `start_scan` to narrow.
  duckdb::unique_ptr<duckdb::MultiFileList> DynamicFilterPushdown(
      ClientContext&, const duckdb::MultiFileList& files, const duckdb::MultiFileOptions&,
      const duckdb::vector<std::string>&, const duckdb::vector<LogicalType>&,
      const duckdb::vector<duckdb::column_t>&, duckdb::TableFilterSet&) override {
    return files.Copy();
  }

  // Only `InitializeReader` can see the plan, so it opens the file and replaces this stand-in.
  duckdb::shared_ptr<duckdb::BaseFileReader> CreateReader(ClientContext&,
                                                          duckdb::GlobalTableFunctionState&,
                                                          const duckdb::OpenFileInfo& file,
                                                          duckdb::idx_t,
                                                          const MultiFileBindData&) override {
    return duckdb::make_shared_ptr<UnopenedFile>(file);
  }

  duckdb::ReaderInitializeType InitializeReader(
      duckdb::MultiFileReaderData& opened, const MultiFileBindData&,
      const duckdb::vector<duckdb::MultiFileColumnDefinition>&,
      const duckdb::vector<duckdb::ColumnIndex>& columns,
      duckdb::optional_ptr<duckdb::TableFilterSet> filters, ClientContext& context,
      MultiFileGlobalState& state) override {
    const ScanPlan& plan = state.file_list.Cast<PlannedFiles>().plan();
    const DataFile& file = plan.data.at(opened.reader->file_list_idx.GetIndex()).file;
    return for_duckdb([&] {
      opened.reader = open_data_file(context, *info_.source, file);
      if (prepare_data_file(context, *info_.source, file, columns, filters.get(), opened)) {
        return duckdb::ReaderInitializeType::INITIALIZED;
      }
      opened.reader.reset();  // DuckDB would keep a skipped file open until the scan ends.
      return duckdb::ReaderInitializeType::SKIP_READING_FILE;
    });
  }

 private:
  struct UnopenedFile : duckdb::BaseFileReader {
    using BaseFileReader::BaseFileReader;

    std::string GetReaderType() const override { return "unopened"; }
    bool TryInitializeScan(ClientContext&, duckdb::GlobalTableFunctionState&,
                           duckdb::LocalTableFunctionState&) override {
      return false;
    }
    duckdb::AsyncResult Scan(ClientContext&, duckdb::GlobalTableFunctionState&,
                             duckdb::LocalTableFunctionState&, duckdb::DataChunk&) override {
      return duckdb::SourceResultType::FINISHED;
    }
  };

  ScanInfo info_;
};

// Plans again if a join has by now learnt which keys it needs.
duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start_scan(
    ClientContext& context, duckdb::TableFunctionInitInput& input) {
  const ScanInfo& info = TableReader::info_of(*input.bind_data);
  auto state = info.start_parquet_scan(context, input);
  const auto& scan = input.op->Cast<duckdb::PhysicalTableScan>();
  const auto& files = state->Cast<MultiFileGlobalState>().owned_file_list;
  if (!files || !scan.dynamic_filters) return state;

  const auto learnt = scan.dynamic_filters->GetFinalTableFilters(scan, nullptr);
  if (!learnt) return state;
  for (const auto& [position, filter] : learnt->filters) {
    const LogicalType& type = info.source->columns[input.column_ids[position]].second;
    const auto condition = filter->ToExpression(duckdb::BoundReferenceExpression(type, position));
    files->Cast<PlannedFiles>().narrow(
        translate_filter(context, *info.source->schema, input.column_indexes, *condition));
  }
  return state;
}

Details describe_scan(duckdb::TableFunctionToStringInput& input) {
  const auto& files = input.bind_data->Cast<MultiFileBindData>().file_list->Cast<PlannedFiles>();
  const ScanSource& source = files.source();
  Details details;
  details["Table"] = to_string(source.name);
  if (source.snapshot != nullptr) details["Snapshot"] = std::to_string(source.snapshot->id);
  if (files.filter() != Expression{}) {
    details["File Filter"] = to_string(files.filter(), *source.schema);
  }
  return details;
}

Details describe_run(duckdb::TableFunctionDynamicToStringInput& input) {
  const auto& state = input.global_state->Cast<MultiFileGlobalState>();
  const ScanCounts& counts = state.file_list.Cast<PlannedFiles>().plan().counts;
  Details details;
  details["Files Kept"] = std::to_string(counts.files_kept);
  details["Files Skipped"] =
      std::to_string(counts.files_skipped_by_partition + counts.files_skipped_by_bounds);
  details["By Partition"] = std::to_string(counts.files_skipped_by_partition);
  details["By Bounds"] = std::to_string(counts.files_skipped_by_bounds);
  details["Manifests Read"] = std::to_string(counts.manifests_read);
  details["Manifests Skipped"] = std::to_string(counts.manifests_skipped);
  return details;
}

duckdb::TableFunction find_parquet_scan(ClientContext& context) {
  auto& entry = duckdb::Catalog::GetEntry<duckdb::TableFunctionCatalogEntry>(
      context, SYSTEM_CATALOG, DEFAULT_SCHEMA, "parquet_scan");
  return entry.functions.GetFunctionByArguments(context, {duckdb::LogicalTypeId::VARCHAR});
}

}  // namespace

duckdb::virtual_column_map_t scan_virtual_columns() {
  duckdb::virtual_column_map_t columns;
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY,
                  duckdb::TableColumn("", duckdb::LogicalTypeId::BOOLEAN));
  return columns;
}

duckdb::TableFunction bind_scan(ClientContext& context, duckdb::TableCatalogEntry& entry,
                                std::shared_ptr<const ScanSource> source,
                                duckdb::unique_ptr<duckdb::FunctionData>& bind_data) {
  duckdb::TableFunction scan = find_parquet_scan(context);
  auto info = duckdb::make_shared_ptr<ScanInfo>();
  info->source = std::move(source);
  info->entry = &entry;
  info->start_parquet_scan = scan.init_global;

  scan.name = "iceberg_scan";
  scan.function_info = std::move(info);
  scan.init_global = start_scan;
  scan.to_string = describe_scan;
  scan.dynamic_to_string = describe_run;
  scan.get_multi_file_reader =
      [](const duckdb::TableFunction& function) -> duckdb::unique_ptr<duckdb::MultiFileReader> {
    return duckdb::make_uniq<TableReader>(function.function_info->Cast<ScanInfo>());
  };
  scan.get_bind_info = [](duckdb::optional_ptr<duckdb::FunctionData> data) {
    return duckdb::BindInfo(*TableReader::info_of(*data).entry);
  };
  scan.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<duckdb::FunctionData> data) {
    return data->Cast<MultiFileBindData>().virtual_columns = scan_virtual_columns();
  };

  // These would take a file's footer, or its place in the list, at face value.
  scan.statistics = nullptr;
  scan.get_partition_stats = nullptr;
  scan.get_row_id_columns = nullptr;
  scan.late_materialization = false;
  // A serialized copy would come back as a plain Parquet scan. The optimizer does without one.
  scan.serialize = [](duckdb::Serializer&, duckdb::optional_ptr<duckdb::FunctionData>,
                      const duckdb::TableFunction&) {
    throw duckdb::NotImplementedException("the scan of an Iceberg table cannot be serialized");
  };

  duckdb::vector<duckdb::Value> arguments = {duckdb::Value("")};
  duckdb::named_parameter_map_t options;
  duckdb::vector<LogicalType> types;
  duckdb::vector<std::string> names;
  const duckdb::TableFunctionRef reference;
  duckdb::TableFunctionBindInput input(arguments, options, types, names, nullptr, nullptr, scan,
                                       reference);
  bind_data = scan.bind(context, input, types, names);
  return scan;
}

}  // namespace frazil::engine
