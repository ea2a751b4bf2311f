#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/table_name.h"
#include "format/commit.h"
#include "storage/store.h"

namespace frazil {

// A table at one moment. Cheap to copy.
struct TableVersion {
  std::string metadata_location;
  std::shared_ptr<const TableMetadata> metadata;
  std::shared_ptr<Store> store;  // Reaches this table's files.
};

struct TableDefinition {
  Schema schema;
  PartitionSpec spec;
  Properties properties;
};

// Maps names to tables, and moves a table from one version to the next atomically. Safe to use
// from several threads.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // The URI under which new tables, and Frazil's own files, go.
  virtual std::string warehouse() const = 0;

  virtual std::vector<std::string> list_namespaces() = 0;
  virtual std::vector<TableName> list_tables(std::string_view space) = 0;

  // None if there is no such table. If `known` is still current, it is returned unread.
  virtual std::optional<TableVersion> load(const TableName& name,
                                           const TableVersion* known = nullptr) = 0;

  // Makes the namespace too. Throws `already_exists`. A catalog may renumber the fields.
  virtual TableVersion create(const TableName& name, const TableDefinition& definition) = 0;

  // One attempt. Throws `conflict` if the commit did not land and may be tried again, and
  // `commit_unknown` if it may have landed, or may yet.
  virtual TableVersion commit(const TableName& name, const TableVersion& base,
                              const Commit& commit) = 0;
};

// Every table in the catalog, in order of name.
std::vector<TableName> list_all_tables(Catalog& catalog);

// The catalog in `warehouse`/catalog.db. Nothing is created before the first table is.
std::shared_ptr<Catalog> open_embedded_catalog(std::string_view warehouse,
                                               std::shared_ptr<Store> store);

}  // namespace frazil
