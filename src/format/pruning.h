#pragma once

#include <memory>
#include <vector>

#include "format/expression.h"
#include "format/manifest.h"

namespace frazil {

// Decides from metadata whether a manifest or a file may hold a row that matches a filter. It says
// no only when that is certain. Safe to share between threads.
class Pruner {
 public:
  Pruner(const TableMetadata& table, const Expression& filter);
  ~Pruner();

  // The fields whose metrics `bounds_may_match` looks at.
  const std::vector<FieldId>& fields() const;

  bool may_match(const ManifestFile& manifest) const;
  bool partition_may_match(const DataFile& file) const;
  bool bounds_may_match(const DataFile& file) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace frazil
