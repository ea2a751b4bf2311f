#include "storage/parquet/column_encoder.h"

#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "storage/parquet/dictionary.h"
#include "storage/parquet/levels.h"
#include "storage/parquet/rle.h"
#include "storage/parquet/wire.h"

namespace frazil::parquet {
namespace {

// A page ends with the batch that takes it past either limit, and so stays in a core's cache.
constexpr size_t kPageBytes = size_t{256} * 1024;
constexpr size_t kPageEntries = size_t{128} * 1024;

void put_plain(const Column& column, Buffer<char>& page) {
  if (column.shape == Column::Shape::fixed_width) return page.append(column.data.view());
  char* to = page.extend(column.data.size() + column.lengths.size() * sizeof(uint32_t));
  const char* from = column.data.data();
  for (const uint32_t length : column.lengths) {
    std::memcpy(to, &length, sizeof length);
    to += sizeof length;
    copy_with_slack(to, from, length);
    to += length;
    from += length;
  }
}

class ColumnEncoder {
 public:
  ColumnEncoder(const Leaf& leaf, Compression compression)
      : leaf_(leaf), type_(leaf.field().type), levels_(leaf), compressor_(compression) {}

  EncodedColumn encode(std::span<const Batch> batches) && {
    std::vector<const Column*> columns;
    for (const Batch& batch : batches) {
      if (const Column* column = batch.find(leaf_.path)) columns.push_back(column);
    }
    if (type_.kind != TypeKind::boolean) dictionary_ = build_dictionary(columns);
    if (dictionary_) put_dictionary_page();

    for (const Batch& batch : batches) {
      levels_.add(batch);
      if (const Column* column = batch.find(leaf_.path)) add_values(*column);
      if (page_bytes_ >= kPageBytes || levels_.entries() >= kPageEntries) put_data_page();
    }
    if (levels_.entries() > 0) put_data_page();

    result_.statistics.nulls = result_.statistics.entries - static_cast<int64_t>(values_written_);
    result_.statistics.size_bytes = static_cast<int64_t>(result_.pages.size());
    return std::move(result_);
  }

 private:
  void add_values(const Column& column) {
    result_.statistics.nans += count_nans(type_, column);
    page_values_ += column.value_count();
    if (dictionary_) return;
    page_columns_.push_back(&column);
    page_bytes_ += column.data.size() + column.lengths.size() * sizeof(uint32_t);
    result_.statistics.range.include(range_of(type_, column));
  }

  void put_dictionary_page() {
    result_.statistics.range = range_of(type_, dictionary_->values);
    Buffer<char>& page = empty_page();
    put_plain(dictionary_->values, page);
    wire::PageHeader header;
    header.type = wire::PageType::DICTIONARY;
    header.__isset.dictionary = true;
    header.dictionary.value_count = static_cast<int32_t>(dictionary_->values.value_count());
    header.dictionary.encoding = wire::Encoding::PLAIN_DICTIONARY;
    put_page(header, page);
    result_.dictionary_bytes = static_cast<int64_t>(result_.pages.size());
  }

  void put_data_page() {
    wire::PageHeader header;
    header.type = wire::PageType::DATA;
    header.__isset.data = true;
    header.data.value_count = static_cast<int32_t>(levels_.entries());
    header.data.encoding = dictionary_ ? wire::Encoding::PLAIN_DICTIONARY : wire::Encoding::PLAIN;
    header.data.definition_encoding = header.data.repetition_encoding = wire::Encoding::RLE;
    result_.statistics.entries += header.data.value_count;
    ++result_.data_pages;

    Buffer<char>& page = empty_page();
    levels_.flush(page);
    put_values(page);
    put_page(header, page);
    values_written_ += std::exchange(page_values_, 0);
    page_columns_.clear();
    page_bytes_ = 0;
  }

  void put_values(Buffer<char>& page) {
    if (dictionary_) {
      const int width = std::max(1, std::bit_width(dictionary_->values.value_count() - 1));
      page.push_back(static_cast<char>(width));
      encode_rle(std::span(dictionary_->indexes).subspan(values_written_, page_values_), width,
                 page);
    } else if (type_.kind == TypeKind::boolean) {
      Buffer<uint8_t> flags;
      for (const Column* column : page_columns_) flags.append(column->data.view());
      pack_bits(flags, 1, page);
    } else {
      for (const Column* column : page_columns_) put_plain(*column, page);
    }
  }

  void put_page(wire::PageHeader& header, const Buffer<char>& page) {
    const std::string_view compressed = compressor_.compress(page.view());
    header.uncompressed_size = static_cast<int32_t>(page.size());
    header.compressed_size = static_cast<int32_t>(compressed.size());
    header.__set_crc(
        static_cast<int32_t>(libdeflate_crc32(0, compressed.data(), compressed.size())));
    const size_t start = result_.pages.size();
    serialize(header, result_.pages);
    result_.uncompressed_bytes += static_cast<int64_t>(result_.pages.size() - start + page.size());
    result_.pages.append(compressed);
  }

  static Buffer<char>& empty_page() {
    thread_local Buffer<char> page;
    page.clear();
    return page;
  }

  const Leaf& leaf_;
  const Type& type_;
  Levels levels_;
  Compressor compressor_;
  std::optional<Dictionary> dictionary_;
  std::vector<const Column*> page_columns_;
  size_t page_values_ = 0;
  size_t page_bytes_ = 0;
  size_t values_written_ = 0;
  EncodedColumn result_;
};

}  // namespace

EncodedColumn encode_column(const Leaf& leaf, std::span<const Batch> batches,
                            Compression compression) {
  return ColumnEncoder(leaf, compression).encode(batches);
}

}  // namespace frazil::parquet
