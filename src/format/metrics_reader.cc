#include "format/metrics_reader.h"

#include <algorithm>

namespace frazil {
namespace {

constexpr FieldId kMaxLowId = 1 << 16;

// Assigning in place keeps a string's memory.
template <typename T, typename Source>
void assign_if(bool known, std::optional<T>& target, const Source& source) {
  if (known) {
    target = source;
  } else {
    target.reset();
  }
}

}  // namespace

MetricsReader::MetricsReader(FieldId last_column_id, const ManifestReadOptions& options)
    : wanted_count_(options.metrics_for.transform([](auto& ids) { return ids.size(); })),
      low_indexes_(std::clamp(last_column_id, 0, kMaxLowId) + 1,
                   wanted_count_ ? kUnwanted : kUnseen) {
  if (!options.metrics_for) return;
  for (const FieldId field : *options.metrics_for) index_of(field) = kUnseen;
}

inline int32_t& MetricsReader::index_of(FieldId field) {
  if (static_cast<size_t>(field) < low_indexes_.size()) [[likely]]
    return low_indexes_[field];
  return other_indexes_.try_emplace(field, wanted_count_ ? kUnwanted : kUnseen).first->second;
}

void MetricsReader::read_map(avro::Input& in, Metric metric) {
  avro::Input local = in;  // A copy stays in registers.
  if (metric >= lower) {
    read_pairs<true>(local, metric);
  } else {
    read_pairs<false>(local, metric);
  }
  in = local;
}

template <bool kBounds>
[[gnu::always_inline]] inline void MetricsReader::read_pairs(avro::Input& in, Metric metric) {
  size_t missing = wanted_count_.value_or(SIZE_MAX);
  while (size_t count = in.read_item_count()) {
    for (; count > 0 && missing > 0; --count) {
      const FieldId field = in.read_int();
      const int64_t number = in.read_long();  // A count, or the size of a bound.
      const std::string_view bound = kBounds ? in.read_fixed(number) : std::string_view();
      int32_t& index = index_of(field);
      if (index == kUnwanted) continue;
      if (index == kUnseen) {
        index = static_cast<int32_t>(columns_.size());
        columns_.push_back({field});
      }
      Column& column = columns_[index];
      column.known |= 1 << metric;
      if constexpr (kBounds) {
        column.bounds[metric - lower] = bound;
      } else {
        column.counts[metric] = number;
      }
      --missing;
    }
    if constexpr (kBounds) {
      for (; count > 0; --count) {
        in.read_long();
        in.read_bytes();
      }
    } else {
      in.skip_longs(2 * count);
    }
  }
}

void MetricsReader::finish_entry(std::vector<ColumnMetrics>& out) {
  if (!std::ranges::is_sorted(columns_, {}, &Column::field)) {
    std::ranges::sort(columns_, {}, &Column::field);
  }
  out.resize(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const auto has = [&](Metric metric) { return (column.known >> metric & 1) != 0; };
    out[i].field = column.field;
    assign_if(has(size), out[i].size_bytes, column.counts[size]);
    assign_if(has(values), out[i].value_count, column.counts[values]);
    assign_if(has(nulls), out[i].null_count, column.counts[nulls]);
    assign_if(has(nans), out[i].nan_count, column.counts[nans]);
    assign_if(has(lower), out[i].lower_bound, column.bounds[0]);
    assign_if(has(upper), out[i].upper_bound, column.bounds[1]);
    index_of(column.field) = kUnseen;
  }
  columns_.clear();
}

}  // namespace frazil
