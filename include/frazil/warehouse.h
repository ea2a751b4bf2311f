#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace frazil {

class Catalog;
class Store;
class ThreadPool;

struct WarehouseOptions {
  /// A folder or `file:` URI. It is created when its first table is.
  std::string location = "warehouse";
  /// Zero means one for each core.
  int threads = 0;
  /// Memory for the rows that a job holds. Zero means each job's own default.
  int64_t memory_bytes = 0;
};

/// A set of Iceberg tables, and the threads that work on them. Copies share both, and may be used
/// from any thread.
class Warehouse {
 public:
  explicit Warehouse(const WarehouseOptions& options = {});

  const WarehouseOptions& options() const { return options_; }

  /// For Frazil's own layers: these types are not public.
  const std::shared_ptr<Catalog>& catalog() const { return catalog_; }
  Store& store() const { return *store_; }
  ThreadPool& pool() const { return *pool_; }

 private:
  WarehouseOptions options_;
  std::shared_ptr<Store> store_;
  std::shared_ptr<Catalog> catalog_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace frazil
