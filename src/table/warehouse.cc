#include "frazil/warehouse.h"

#include "base/thread_pool.h"
#include "catalog/catalog.h"
#include "storage/local_store.h"

namespace frazil {

Warehouse::Warehouse(const WarehouseOptions& options)
    : options_(options),
      store_(make_local_store()),
      catalog_(open_embedded_catalog(options.location, store_)),
      pool_(std::make_shared<ThreadPool>(options.threads)) {}

}  // namespace frazil
