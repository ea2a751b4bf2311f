#pragma once

#include <duckdb/common/types/vector.hpp>
#include <memory>
#include <string>
#include <vector>

namespace frazil::engine {

bool is_number(const duckdb::LogicalType& type);

// Spells the values of one vector, as `SqlResult` promises. The vector must outlive it.
class ValueWriter {
 public:
  ValueWriter(duckdb::Vector& values, size_t count);

  bool is_null(size_t row) const { return !format_.validity.RowIsValid(index_of(row)); }
  void append_text(size_t row, std::string& out) const;
  void append_json(size_t row, std::string& out) const;

 private:
  // How a value's text becomes JSON.
  enum class Json { as_is, real, quoted, escaped, document };
  using Append = void (*)(const ValueWriter&, size_t index, std::string& out);

  size_t index_of(size_t row) const { return format_.sel->get_index(row); }
  template <typename T>
  const T& at(size_t index) const {
    return duckdb::UnifiedVectorFormat::GetDataUnsafe<T>(format_)[index];
  }

  template <typename T, void (*spell)(T, std::string&)>
  void spell_with(Json json);
  template <typename T>
  void spell_decimals();
  bool choose_spelling(const duckdb::LogicalType& type);
  void add_children(duckdb::Vector& values, size_t count);

  static void append_struct(const ValueWriter& self, size_t index, std::string& out);
  static void append_list(const ValueWriter& self, size_t index, std::string& out);
  static void append_map(const ValueWriter& self, size_t index, std::string& out);

  std::unique_ptr<duckdb::Vector> converted_;  // For a type that is spelt through a cast.
  duckdb::UnifiedVectorFormat format_;
  Append append_ = nullptr;
  Json json_ = Json::as_is;
  size_t scale_ = 0;
  std::vector<ValueWriter> children_;
  std::vector<std::string> keys_;  // What comes before each member of a struct, and after them.
};

}  // namespace frazil::engine
