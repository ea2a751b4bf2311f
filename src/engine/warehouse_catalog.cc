#include "engine/warehouse_catalog.h"

#include <algorithm>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>
#include <list>
#include <map>
#include <mutex>

#include "base/log.h"
#include "base/text.h"
#include "engine/errors.h"
#include "engine/table_entry.h"

namespace frazil::engine {
namespace {

using duckdb::CatalogTransaction;
using duckdb::CatalogType;
using duckdb::ClientContext;
using duckdb::EntryLookupInfo;
using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;
using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;
using OwnedEntry = std::unique_ptr<duckdb::CatalogEntry>;
using EntryVisitor = std::function<void(duckdb::CatalogEntry&)>;

// What one transaction has seen of the warehouse.
class ReadTransaction : public duckdb::Transaction {
 public:
  ReadTransaction(duckdb::TransactionManager& owner, ClientContext& client, Warehouse warehouse)
      : Transaction(owner, client), warehouse_(std::move(warehouse)) {}

  static ReadTransaction& of(ClientContext& client, duckdb::Catalog& catalog) {
    return Get(client, catalog).Cast<ReadTransaction>();
  }

  void SetReadWrite() override { refuse_write(); }

  const std::vector<std::string>& namespaces() {
    const std::scoped_lock lock(mutex_);
    if (!namespaces_) namespaces_ = warehouse_.catalog()->list_namespaces();
    return *namespaces_;
  }

  std::vector<TableName> list_tables(std::string_view space) const {
    return warehouse_.catalog()->list_tables(space);
  }

  Entry find_table(ClientContext& client, duckdb::SchemaCatalogEntry& parent, const TableName& name,
                   const duckdb::BoundAtClause* at) {
    const std::scoped_lock lock(mutex_);
    auto known = versions_.find(name);
    if (known == versions_.end()) {
      known = versions_.emplace(name, warehouse_.catalog()->load(name)).first;
    }
    if (!known->second) return nullptr;
    // DuckDB's catalog views join on an entry's identity, so a table keeps its entry.
    OwnedEntry& entry = at != nullptr ? past_entries_.emplace_back() : present_entries_[name];
    if (!entry) entry = make_table_entry(client, parent, warehouse_, name, *known->second, at);
    return entry.get();
  }

 private:
  Warehouse warehouse_;
  std::mutex mutex_;
  std::optional<std::vector<std::string>> namespaces_;
  std::map<TableName, std::optional<TableVersion>> versions_;
  std::map<TableName, OwnedEntry> present_entries_;
  std::vector<OwnedEntry> past_entries_;
};

class ReadTransactions : public duckdb::TransactionManager {
 public:
  ReadTransactions(duckdb::AttachedDatabase& database, Warehouse warehouse)
      : TransactionManager(database), warehouse_(std::move(warehouse)) {}

  duckdb::Transaction& StartTransaction(ClientContext& client) override {
    const std::scoped_lock lock(mutex_);
    return open_.emplace_back(*this, client, warehouse_);
  }

  duckdb::ErrorData CommitTransaction(ClientContext&, duckdb::Transaction& ended) override {
    RollbackTransaction(ended);
    return {};
  }

  void RollbackTransaction(duckdb::Transaction& ended) override {
    const std::scoped_lock lock(mutex_);
    open_.remove_if([&](const ReadTransaction& open) { return &open == &ended; });
  }

  void Checkpoint(ClientContext&, bool) override {}

 private:
  Warehouse warehouse_;
  std::mutex mutex_;
  std::list<ReadTransaction> open_;
};

class NamespaceEntry : public duckdb::SchemaCatalogEntry {
 public:
  using SchemaCatalogEntry::SchemaCatalogEntry;

  Entry LookupEntry(CatalogTransaction transaction, const EntryLookupInfo& lookup) override {
    if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY) return nullptr;
    ClientContext& client = transaction.GetContext();
    ReadTransaction& seen = ReadTransaction::of(client, catalog);
    const auto find = [&](const TableName& table) {
      return seen.find_table(client, *this, table, lookup.GetAtClause().get());
    };
    return for_duckdb([&]() -> Entry {
      if (const Entry exact = find({name, lookup.GetEntryName()})) return exact;
      for (const TableName& table : seen.list_tables(name)) {
        if (equal_ignoring_case(table.name, lookup.GetEntryName())) return find(table);
      }
      return nullptr;
    });
  }

  // By names alone: DuckDB's own search would load every table for the sake of a hint.
  duckdb::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction transaction,
                                              const EntryLookupInfo& lookup) override {
    duckdb::SimilarCatalogEntry best;
    if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY) return best;
    const ReadTransaction& seen = ReadTransaction::of(transaction.GetContext(), catalog);
    for (const TableName& table : for_duckdb([&] { return seen.list_tables(name); })) {
      const double score = duckdb::StringUtil::SimilarityRating(table.name, lookup.GetEntryName());
      if (score > best.score) best = {table.name, score};
    }
    return best;
  }

  void Scan(ClientContext& client, CatalogType wanted, const EntryVisitor& visit) override {
    if (wanted != CatalogType::TABLE_ENTRY) return;
    ReadTransaction& seen = ReadTransaction::of(client, catalog);
    for (const TableName& table : for_duckdb([&] { return seen.list_tables(name); })) {
      try {
        if (Entry entry = seen.find_table(client, *this, table, nullptr)) visit(*entry);
      } catch (const Error& error) {
        log::warn("{} is left out: {}", to_string(table), error.what());
      }
    }
  }

  // Lists what is known outside any transaction, which is nothing.
  void Scan(CatalogType, const EntryVisitor&) override {}

  Entry CreateIndex(CatalogTransaction, duckdb::CreateIndexInfo&,
                    duckdb::TableCatalogEntry&) override {
    refuse_write();
  }
  Entry CreateFunction(CatalogTransaction, duckdb::CreateFunctionInfo&) override { refuse_write(); }
  Entry CreateTable(CatalogTransaction, duckdb::BoundCreateTableInfo&) override { refuse_write(); }
  Entry CreateView(CatalogTransaction, duckdb::CreateViewInfo&) override { refuse_write(); }
  Entry CreateSequence(CatalogTransaction, duckdb::CreateSequenceInfo&) override { refuse_write(); }
  Entry CreateTableFunction(CatalogTransaction, duckdb::CreateTableFunctionInfo&) override {
    refuse_write();
  }
  Entry CreateCopyFunction(CatalogTransaction, duckdb::CreateCopyFunctionInfo&) override {
    refuse_write();
  }
  Entry CreatePragmaFunction(CatalogTransaction, duckdb::CreatePragmaFunctionInfo&) override {
    refuse_write();
  }
  Entry CreateCollation(CatalogTransaction, duckdb::CreateCollationInfo&) override {
    refuse_write();
  }
  Entry CreateType(CatalogTransaction, duckdb::CreateTypeInfo&) override { refuse_write(); }
  void DropEntry(ClientContext&, duckdb::DropInfo&) override { refuse_write(); }
  void Alter(CatalogTransaction, duckdb::AlterInfo&) override { refuse_write(); }
};

class WarehouseCatalog : public duckdb::Catalog {
 public:
  using Catalog::Catalog;

  void Initialize(bool) override {}
  std::string GetCatalogType() override { return "iceberg"; }
  bool InMemory() override { return false; }
  std::string GetDBPath() override { return {}; }
  bool SupportsTimeTravel() const override { return true; }
  duckdb::DatabaseSize GetDatabaseSize(ClientContext&) override { return {}; }

  duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(
      CatalogTransaction transaction, const EntryLookupInfo& lookup,
      duckdb::OnEntryNotFound if_not_found) override {
    const std::string& wanted = lookup.GetEntryName();
    // DuckDB's default schema must exist even where no namespace has its name.
    if (wanted == DEFAULT_SCHEMA) return entry_for(wanted);

    const std::vector<std::string>& spaces = namespaces(transaction.GetContext());
    if (std::ranges::contains(spaces, wanted)) return entry_for(wanted);
    for (const std::string& space : spaces) {
      if (equal_ignoring_case(space, wanted)) return entry_for(space);
    }
    if (if_not_found == duckdb::OnEntryNotFound::RETURN_NULL) return nullptr;
    throw_into_duckdb({ErrorKind::not_found,
                       fmt::format("namespace {} does not exist; see `frazil tables`", wanted)});
  }

  void ScanSchemas(ClientContext& client,
                   std::function<void(duckdb::SchemaCatalogEntry&)> visit) override {
    for (const std::string& space : namespaces(client)) visit(entry_for(space));
  }

  Entry CreateSchema(CatalogTransaction, duckdb::CreateSchemaInfo&) override { refuse_write(); }
  void DropSchema(ClientContext&, duckdb::DropInfo&) override { refuse_write(); }
  PhysicalOperator& PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator&,
                                      duckdb::LogicalCreateTable&, PhysicalOperator&) override {
    refuse_write();
  }
  PhysicalOperator& PlanInsert(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalInsert&,
                               duckdb::optional_ptr<PhysicalOperator>) override {
    refuse_write();
  }
  PhysicalOperator& PlanDelete(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalDelete&,
                               PhysicalOperator&) override {
    refuse_write();
  }
  PhysicalOperator& PlanUpdate(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalUpdate&,
                               PhysicalOperator&) override {
    refuse_write();
  }
  duckdb::unique_ptr<duckdb::LogicalOperator> BindCreateIndex(
      duckdb::Binder&, duckdb::CreateStatement&, duckdb::TableCatalogEntry&,
      duckdb::unique_ptr<duckdb::LogicalOperator>) override {
    refuse_write();
  }

 private:
  const std::vector<std::string>& namespaces(ClientContext& client) {
    return *for_duckdb([&] { return &ReadTransaction::of(client, *this).namespaces(); });
  }

  NamespaceEntry& entry_for(const std::string& space) {
    const std::scoped_lock lock(mutex_);
    duckdb::CreateSchemaInfo info;
    info.schema = space;
    return entries_.try_emplace(space, *this, info).first->second;
  }

  std::mutex mutex_;
  std::map<std::string, NamespaceEntry> entries_;
};

struct WarehouseInfo : duckdb::StorageExtensionInfo {
  explicit WarehouseInfo(Warehouse shown) : warehouse(std::move(shown)) {}

  Warehouse warehouse;
};

}  // namespace

void register_warehouse(duckdb::DBConfig& config, const Warehouse& warehouse) {
  using Info = duckdb::optional_ptr<duckdb::StorageExtensionInfo>;
  auto extension = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  extension->storage_info = duckdb::make_shared_ptr<WarehouseInfo>(warehouse);
  extension->attach = [](Info, ClientContext&, duckdb::AttachedDatabase& database,
                         const std::string&, duckdb::AttachInfo&,
                         duckdb::AttachOptions&) -> duckdb::unique_ptr<duckdb::Catalog> {
    return duckdb::make_uniq<WarehouseCatalog>(database);
  };
  extension->create_transaction_manager =
      [](Info info, duckdb::AttachedDatabase& database,
         duckdb::Catalog&) -> duckdb::unique_ptr<duckdb::TransactionManager> {
    return duckdb::make_uniq<ReadTransactions>(database,
                                               static_cast<WarehouseInfo&>(*info).warehouse);
  };
  duckdb::StorageExtension::Register(config, "frazil", std::move(extension));
}

}  // namespace frazil::engine
