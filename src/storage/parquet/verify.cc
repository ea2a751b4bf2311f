#include "storage/parquet/verify.h"

#include <libdeflate.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "storage/parquet/wire.h"

namespace frazil::parquet {
namespace {

std::string_view read_range(InputFile& input, int64_t offset, int64_t size, Buffer<char>& into) {
  if (offset < 0 || size < 0 || size > input.size() - offset) {
    fail(ErrorKind::invalid_data, "its footer points outside it");
  }
  into.resize(size);
  input.read_at(offset, into);
  return into.view();
}

wire::FileMetadata read_footer(InputFile& input) {
  constexpr int64_t kTail = sizeof(uint32_t) + kMagic.size();
  Buffer<char> bytes;
  if (input.size() < kTail || read_range(input, 0, kMagic.size(), bytes) != kMagic ||
      !read_range(input, input.size() - kTail, kTail, bytes).ends_with(kMagic)) {
    fail(ErrorKind::invalid_data, "it does not begin and end as a Parquet file does");
  }
  const int64_t size = load<uint32_t>(bytes.data());
  wire::FileMetadata footer;
  deserialize(read_range(input, input.size() - kTail - size, size, bytes), footer);
  return footer;
}

void verify_pages(InputFile& input, const wire::ColumnMetadata& column, Buffer<char>& scratch) {
  if (column.value_count == 0) return;
  const bool dictionary_first =
      column.dictionary_page_offset > 0 && column.dictionary_page_offset < column.data_page_offset;
  const int64_t start = dictionary_first ? column.dictionary_page_offset : column.data_page_offset;
  std::string_view rest = read_range(input, start, column.compressed_size, scratch);
  for (int64_t values = 0; values != column.value_count;) {
    const int64_t offset = start + column.compressed_size - std::ssize(rest);
    if (rest.empty()) fail(ErrorKind::invalid_data, "the pages before byte {} lack values", offset);
    wire::PageHeader header;
    rest.remove_prefix(deserialize(rest, header));
    const auto size = static_cast<uint32_t>(header.compressed_size);
    if (size > rest.size())
      fail(ErrorKind::invalid_data, "the page at byte {} is cut short", offset);
    if (header.__isset.crc &&
        libdeflate_crc32(0, rest.data(), size) != static_cast<uint32_t>(header.crc)) {
      fail(ErrorKind::invalid_data, "the page at byte {} fails its checksum", offset);
    }
    values += int64_t{header.data.value_count} + header.data_v2.value_count;
    rest.remove_prefix(size);
  }
}

struct Counts {
  int64_t values = 0;
  std::optional<int64_t> nulls = 0;
};

// For top-level columns only: writers count the nulls under a null parent in different ways.
void compare_counts(const wire::FileMetadata& footer, const DataFile& expected,
                    std::vector<std::string>& problems) {
  std::vector<const wire::SchemaElement*> leaves;
  for (const wire::SchemaElement& element : footer.schema) {
    if (element.__isset.type && element.child_count == 0) leaves.push_back(&element);
  }
  std::map<size_t, Counts> found;
  for (const wire::RowGroup& group : footer.row_groups) {
    if (group.columns.size() != leaves.size())
      fail(ErrorKind::invalid_data, "a row group lacks columns");
    for (size_t i = 0; i < leaves.size(); ++i) {
      const wire::ColumnMetadata& column = group.columns[i].metadata;
      if (column.path.size() != 1 || !leaves[i]->__isset.field_id) continue;
      Counts& counts = found[i];
      counts.values += column.value_count;
      if (!column.statistics.__isset.null_count) counts.nulls.reset();
      if (counts.nulls) *counts.nulls += column.statistics.null_count;
    }
  }
  for (const auto& [leaf, counts] : found) {
    const auto metrics =
        std::ranges::find(expected.metrics, leaves[leaf]->field_id, &ColumnMetrics::field);
    if (metrics == expected.metrics.end()) continue;
    const auto compare = [&](std::string_view what, std::optional<int64_t> actual,
                             std::optional<int64_t> listed) {
      if (!actual || !listed || actual == listed) return;
      problems.push_back(fmt::format("has {} {} in column {}, but its manifest says {}", *actual,
                                     what, leaves[leaf]->name, *listed));
    };
    compare("values", counts.values, metrics->value_count);
    compare("nulls", counts.nulls, metrics->null_count);
  }
}

}  // namespace

std::vector<std::string> verify_file(InputFile& input, const DataFile& expected) {
  std::vector<std::string> problems;
  try {
    const wire::FileMetadata footer = read_footer(input);
    Buffer<char> scratch;
    int64_t rows = 0;
    for (const wire::RowGroup& group : footer.row_groups) {
      rows += group.row_count;
      for (const wire::ColumnChunk& chunk : group.columns)
        verify_pages(input, chunk.metadata, scratch);
    }
    if (rows != expected.record_count) {
      problems.push_back(
          fmt::format("has {} rows, but its manifest says {}", rows, expected.record_count));
    } else {
      compare_counts(footer, expected, problems);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_data) throw;
    problems.push_back(fmt::format("is damaged: {}", error.what()));
  }
  return problems;
}

}  // namespace frazil::parquet
