#include "storage/parquet/file_writer.h"

#include <algorithm>
#include <utility>

#include "storage/parquet/wire.h"

namespace frazil::parquet {
namespace {

constexpr size_t kFooterBoundLength = 64;

std::string stored_bytes(const Field& field, const Value& value) {
  Column column = Column::empty_for(field);
  column.add(0, field.type, value);
  return std::string(column.data.view());
}

wire::Statistics footer_statistics(const Field& field, const ColumnStatistics& statistics) {
  wire::Statistics result;
  result.__set_null_count(statistics.nulls);
  // Readers disagree on where NaN sorts, so a chunk that holds one gets no bounds.
  if (is_null(statistics.range.lowest) || statistics.nans > 0) return result;
  const std::string lowest = stored_bytes(field, statistics.range.lowest);
  const std::string highest = stored_bytes(field, statistics.range.highest);
  const size_t length = stored_width(field.type) == 0 ? kFooterBoundLength : SIZE_MAX;
  const std::optional<std::string> upper = shorten_upper_bound(field.type, highest, length);
  if (!upper) return result;
  result.__set_min_value(shorten_lower_bound(field.type, lowest, length));
  result.__set_max_value(*upper);
  result.__set_min_is_exact(result.min_value == lowest);
  result.__set_max_is_exact(result.max_value == highest);
  return result;
}

wire::PageCount page_count(wire::PageType::type type, wire::Encoding::type encoding, int count) {
  wire::PageCount pages;
  pages.type = type;
  pages.encoding = encoding;
  pages.count = count;
  return pages;
}

wire::ColumnChunk describe_chunk(const FileLayout& layout, const Leaf& leaf,
                                 const EncodedColumn& column, int64_t offset) {
  const bool has_dictionary = column.dictionary_bytes > 0;
  const auto encoding = has_dictionary ? wire::Encoding::PLAIN_DICTIONARY : wire::Encoding::PLAIN;
  wire::ColumnChunk chunk;
  chunk.__isset.metadata = true;
  wire::ColumnMetadata& metadata = chunk.metadata;
  metadata.type = layout.schema.elements()[leaf.element].type;
  metadata.encodings = {encoding, wire::Encoding::RLE};
  metadata.path = leaf.names;
  metadata.codec = static_cast<wire::Codec::type>(layout.compression.codec);
  metadata.value_count = column.statistics.entries;
  metadata.uncompressed_size = column.uncompressed_bytes;
  metadata.compressed_size = column.statistics.size_bytes;
  metadata.data_page_offset = offset + column.dictionary_bytes;
  metadata.__set_statistics(footer_statistics(leaf.field(), column.statistics));
  metadata.__isset.page_counts = true;
  if (has_dictionary) {
    metadata.__set_dictionary_page_offset(offset);
    metadata.page_counts.push_back(page_count(wire::PageType::DICTIONARY, encoding, 1));
  }
  metadata.page_counts.push_back(page_count(wire::PageType::DATA, encoding, column.data_pages));
  return chunk;
}

}  // namespace

FileLayout::FileLayout(Schema table_schema, const Properties& properties)
    : schema(std::move(table_schema)), compression(Compression::of_table(properties)) {
  for (const Leaf& leaf : schema.leaves()) {
    std::string full_name;
    for (const Field* field : leaf.path) full_name += (full_name.empty() ? "" : ".") + field->name;
    metrics.push_back(MetricsMode::of_column(properties, full_name));
    // Iceberg keeps no bounds for what is inside a list or map.
    if (leaf.max_repetition > 0) metrics.back().bound_length = 0;
  }
}

FileWriter::FileWriter(Store& store, std::string path, std::shared_ptr<const FileLayout> layout)
    : layout_(std::move(layout)),
      output_(store.create(path)),
      statistics_(layout_->schema.leaves().size()) {
  file_.path = std::move(path);
}

void FileWriter::add_row_group(int64_t rows, std::span<const EncodedColumn> columns) {
  std::vector<std::string_view> pieces;
  if (file_.size_bytes == 0) {
    pieces.push_back(kMagic);
    file_.size_bytes = kMagic.size();
  }
  wire::RowGroup group;
  group.row_count = rows;
  group.__set_file_offset(file_.size_bytes);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Leaf& leaf = layout_->schema.leaves()[i];
    group.columns.push_back(describe_chunk(*layout_, leaf, columns[i], file_.size_bytes));
    group.uncompressed_size += columns[i].uncompressed_bytes;
    statistics_[i].include(columns[i].statistics);
    pieces.push_back(columns[i].pages.view());
    file_.size_bytes += columns[i].statistics.size_bytes;
  }
  group.__set_compressed_size(file_.size_bytes - group.file_offset);
  file_.split_offsets.push_back(group.file_offset);
  file_.record_count += rows;
  serialize(group, row_groups_);
  output_->write(pieces);
}

DataFile FileWriter::finish() {
  const std::vector<Leaf>& leaves = layout_->schema.leaves();
  wire::ColumnOrder order;
  order.__set_by_type({});
  wire::FileMetadata footer;
  for (std::string_view rest = row_groups_.view(); !rest.empty();) {
    rest.remove_prefix(deserialize(rest, footer.row_groups.emplace_back()));
  }
  footer.version = 1;
  footer.schema = layout_->schema.elements();
  footer.row_count = file_.record_count;
  footer.__set_created_by("frazil version " FRAZIL_VERSION " (build release)");
  footer.__set_column_orders(std::vector(leaves.size(), order));

  Buffer<char> tail;
  serialize(footer, tail);
  tail.append_bytes_of(static_cast<uint32_t>(tail.size()));
  tail.append(kMagic);
  const std::string_view bytes = tail.view();
  output_->write({&bytes, 1});
  output_->close();
  file_.size_bytes += static_cast<int64_t>(tail.size());

  for (size_t i = 0; i < leaves.size(); ++i) {
    if (auto metrics = layout_->metrics[i].metrics(leaves[i].field(), statistics_[i])) {
      file_.metrics.push_back(std::move(*metrics));
    }
  }
  std::ranges::sort(file_.metrics, {}, &ColumnMetrics::field);
  return std::move(file_);
}

}  // namespace frazil::parquet
