#include "format/pruning.h"

#include <algorithm>
#include <limits>
#include <map>

#include "format/projection.h"

namespace frazil {
namespace {

using Op = Expression::Op;

constexpr auto kLess = [](const Value& left, const Value& right) {
  return compare(left, right) < 0;
};

template <typename Replace>
Expression map_tests(const Expression& filter, const Replace& replace) {
  if (filter.op == Op::always || filter.op == Op::never) return filter;
  if (filter.op != Op::all_of && filter.op != Op::any_of) return replace(filter);
  std::vector<Expression> parts;
  parts.reserve(filter.children.size());
  for (const Expression& child : filter.children) parts.push_back(map_tests(child, replace));
  return filter.op == Op::all_of ? Expression::all_of(std::move(parts))
                                 : Expression::any_of(std::move(parts));
}

Expression sort_literals(const Expression& filter) {
  return map_tests(filter, [](Expression test) {
    std::ranges::sort(test.literals, kLess);
    return test;
  });
}

template <typename Test>
bool evaluate(const Expression& filter, const Test& test) {
  const auto evaluate_child = [&](const Expression& child) { return evaluate(child, test); };
  switch (filter.op) {
    case Op::always:
      return true;
    case Op::never:
      return false;
    case Op::all_of:
      return std::ranges::all_of(filter.children, evaluate_child);
    case Op::any_of:
      return std::ranges::any_of(filter.children, evaluate_child);
    default:
      return test(filter);
  }
}

// Whether a value from `lower` to `upper` may pass the test. A null bound is unknown.
bool may_pass(const Expression& test, const Value& lower, const Value& upper) {
  if (test.op == Op::is_null || test.op == Op::not_null) return test.op == Op::not_null;
  if (test.literals.empty()) return test.op != Op::in;
  const Value& literal = test.literals[0];
  const bool has_lower = lower.index() == literal.index();
  const bool has_upper = upper.index() == literal.index();
  switch (test.op) {
    case Op::less:
      return !has_lower || compare(lower, literal) < 0;
    case Op::less_equal:
      return !has_lower || compare(lower, literal) <= 0;
    case Op::greater:
      return !has_upper || compare(upper, literal) > 0;
    case Op::greater_equal:
      return !has_upper || compare(upper, literal) >= 0;
    case Op::equal:
    case Op::in: {
      const auto first =
          has_lower ? std::ranges::lower_bound(test.literals, lower, kLess) : test.literals.begin();
      return first != test.literals.end() && (!has_upper || compare(*first, upper) <= 0);
    }
    case Op::not_equal:
    case Op::not_in:
      return !has_lower || compare(lower, upper) != 0 ||
             !std::ranges::binary_search(test.literals, lower, kLess);
    case Op::starts_with: {
      const auto& prefix = std::get<std::string>(literal);
      return (!has_lower || std::get<std::string>(lower).compare(0, prefix.size(), prefix) <= 0) &&
             (!has_upper || std::get<std::string>(upper) >= prefix);
    }
    default:
      return true;
  }
}

// What a column may hold in a file, or a partition field in a manifest.
struct Contents {
  bool nulls = true;
  bool nans = true;
  bool others = true;
  const std::optional<std::string>& lower_bound;
  const std::optional<std::string>& upper_bound;
};

bool may_pass(const Expression& test, const Type& type, const Contents& contents) {
  if (test.op == Op::is_null) return contents.nulls;
  if (contents.nans && (type.kind == TypeKind::float32 || type.kind == TypeKind::float64)) {
    const Value nan = std::numeric_limits<double>::quiet_NaN();
    if (may_pass(test, nan, nan)) return true;
  }
  if (!contents.others) return false;
  const Value lower =
      contents.lower_bound ? try_decode_value(type, *contents.lower_bound) : Value();
  const Value upper =
      contents.upper_bound ? try_decode_value(type, *contents.upper_bound) : Value();
  // Old writers let NaN into bounds, and Java has ordered UUIDs as signed numbers.
  const bool doubtful = is_nan(lower) || is_nan(upper) || type.kind == TypeKind::uuid ||
                        (!is_null(upper) && compare(lower, upper) > 0);
  return doubtful ? may_pass(test, Value(), Value()) : may_pass(test, lower, upper);
}

struct Column {
  FieldId id = 0;
  Type type;
  // Writers differ in whether a row whose struct is null counts as a value, or as a null.
  bool is_nested = false;
};

Contents contents_of(const Column& column, const ColumnMetrics& metrics, int64_t rows) {
  Contents contents{.lower_bound = metrics.lower_bound, .upper_bound = metrics.upper_bound};
  contents.nans = metrics.nan_count != 0;
  contents.nulls = column.is_nested || metrics.null_count != 0;
  if (metrics.value_count == rows && metrics.null_count && !metrics.lower_bound &&
      !metrics.upper_bound) {
    const int64_t nulls = *metrics.null_count;
    if (nulls == rows) contents.nans = false;
    contents.others = nulls < 0 || rows - nulls != metrics.nan_count.value_or(0);
  }
  return contents;
}

// Null if no schema has the field, or if a row can have several of its values.
const Field* find_single_valued(const TableMetadata& table, FieldId id, bool& is_nested) {
  for (const Schema& schema : table.schemas) {
    const std::vector<const Field*> path = schema.path_to(id);
    if (path.empty()) continue;
    is_nested = path.size() > 1;
    return schema.is_repeated(id) || path.back()->type.is_nested() ? nullptr : table.find_field(id);
  }
  return nullptr;
}

struct SpecFilter {
  Expression filter;  // Its fields are positions in the partition.
  std::vector<Type> types;
};

}  // namespace

struct Pruner::State {
  Expression filter;  // Its fields are positions in `columns`.
  std::vector<Column> columns;
  std::vector<FieldId> fields;
  std::map<int, SpecFilter> specs;

  Expression bind(const TableMetadata& table, Expression test) {
    const size_t position = std::ranges::find(fields, test.field) - fields.begin();
    if (position == fields.size()) {
      Column column{test.field};
      const Field* field = find_single_valued(table, test.field, column.is_nested);
      if (field == nullptr) return {};
      column.type = field->type;
      columns.push_back(std::move(column));
      fields.push_back(test.field);
    }
    test.field = static_cast<FieldId>(position);
    return test;
  }

  Expression project_onto(const PartitionSpec& spec, const Expression& test) const {
    const Column& column = columns[test.field];
    std::vector<Expression> parts;
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      if (spec.fields[i].source_id != column.id) continue;
      parts.push_back(
          project(test, column.type, spec.fields[i].transform, static_cast<FieldId>(i)));
    }
    return Expression::all_of(std::move(parts));
  }

  // Null if the spec is unknown, or does not have this many fields.
  const SpecFilter* find_spec(int id, size_t field_count) const {
    const auto found = specs.find(id);
    return found != specs.end() && found->second.types.size() == field_count ? &found->second
                                                                             : nullptr;
  }
};

Pruner::Pruner(const TableMetadata& table, const Expression& filter)
    : state_(std::make_unique<State>()) {
  state_->filter =
      sort_literals(map_tests(filter, [&](auto& test) { return state_->bind(table, test); }));
  for (const PartitionSpec& spec : table.specs) {
    const Expression projected =
        map_tests(state_->filter, [&](auto& test) { return state_->project_onto(spec, test); });
    state_->specs[spec.id] = {sort_literals(projected), table.partition_types(spec)};
  }
}

Pruner::~Pruner() = default;

const std::vector<FieldId>& Pruner::fields() const {
  return state_->fields;
}

bool Pruner::may_match(const ManifestFile& manifest) const {
  const SpecFilter* spec = manifest.partitions
                               ? state_->find_spec(manifest.spec_id, manifest.partitions->size())
                               : nullptr;
  if (spec == nullptr) return state_->filter.op != Op::never;
  return evaluate(spec->filter, [&](const Expression& test) {
    const PartitionSummary& summary = (*manifest.partitions)[test.field];
    return may_pass(test, spec->types[test.field],
                    {summary.contains_null, summary.contains_nan.value_or(true), true,
                     summary.lower_bound, summary.upper_bound});
  });
}

bool Pruner::partition_may_match(const DataFile& file) const {
  const SpecFilter* spec = state_->find_spec(file.spec_id, file.partition.size());
  return spec == nullptr || evaluate(spec->filter, [&](const Expression& test) {
           const Value& value = file.partition[test.field];
           return is_null(value) ? test.op == Op::is_null : may_pass(test, value, value);
         });
}

bool Pruner::bounds_may_match(const DataFile& file) const {
  // Early writers gave imported files a count of -1, which says nothing.
  if (file.record_count <= 0) return file.record_count < 0;
  return evaluate(state_->filter, [&](const Expression& test) {
    const Column& column = state_->columns[test.field];
    // A delete applies to rows whatever they hold in columns other than its keys.
    if (file.content != FileContent::data && !std::ranges::contains(file.equality_ids, column.id)) {
      return true;
    }
    const auto metrics =
        std::ranges::lower_bound(file.metrics, column.id, {}, &ColumnMetrics::field);
    return metrics == file.metrics.end() || metrics->field != column.id ||
           may_pass(test, column.type, contents_of(column, *metrics, file.record_count));
  });
}

}  // namespace frazil
