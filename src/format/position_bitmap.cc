#include "format/position_bitmap.h"

#include <roaring/roaring64.h>

#include <bit>

#include "format/compression.h"
#include "format/damage.h"

namespace frazil {
namespace {

using namespace roaring::api;

constexpr std::string_view kMagic = "\xd1\xd3\x39\x64";
constexpr size_t kWordBytes = sizeof(uint32_t);

uint32_t load_big_endian(std::string_view bytes) {
  return std::byteswap(load<uint32_t>(&bytes[0]));
}

}  // namespace

struct PositionBitmap::State {
  std::unique_ptr<roaring64_bitmap_t, decltype(&roaring64_bitmap_free)> bitmap;
};

PositionBitmap::PositionBitmap(std::string_view bytes) {
  if (roaring64_bitmap_portable_deserialize_size(bytes.data(), bytes.size()) == bytes.size()) {
    state_ = std::make_shared<State>(
        State{{roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()),
               roaring64_bitmap_free}});
  }
  const char* reason = nullptr;
  const roaring64_bitmap_t* bitmap = state_ ? state_->bitmap.get() : nullptr;
  if (bitmap == nullptr || !roaring64_bitmap_internal_validate(bitmap, &reason)) {
    fail(ErrorKind::invalid_data, "it is not a 64-bit Roaring bitmap");
  }
  if (roaring64_bitmap_maximum(bitmap) > INT64_MAX) {
    fail(ErrorKind::invalid_data, "it holds a negative position");
  }
}

PositionBitmap PositionBitmap::decode(std::string_view bytes, std::string_view path) {
  return decoding("position bitmap", path, [&] { return PositionBitmap(bytes); });
}

PositionBitmap PositionBitmap::decode_deletion_vector(std::string_view blob,
                                                      std::string_view path) {
  return decoding("deletion vector", path, [&] {
    if (blob.size() < 2 * kWordBytes || load_big_endian(blob) != blob.size() - 2 * kWordBytes) {
      fail(ErrorKind::invalid_data, "it does not have the stated length");
    }
    const std::string_view body = blob.substr(kWordBytes, blob.size() - 2 * kWordBytes);
    if (!body.starts_with(kMagic)) fail(ErrorKind::invalid_data, "it lacks the magic number");
    if (checksum_crc32(body) != load_big_endian(blob.substr(blob.size() - kWordBytes))) {
      fail(ErrorKind::invalid_data, "it fails its checksum");
    }
    return PositionBitmap(body.substr(kMagic.size()));
  });
}

int64_t PositionBitmap::size() const {
  return static_cast<int64_t>(roaring64_bitmap_get_cardinality(state_->bitmap.get()));
}

std::vector<int64_t> PositionBitmap::positions(int64_t begin, int64_t end) const {
  begin = std::max<int64_t>(begin, 0);
  if (begin >= end) return {};
  const roaring64_bitmap_t* bitmap = state_->bitmap.get();
  std::vector<int64_t> found(roaring64_bitmap_range_cardinality(bitmap, begin, end));
  if (found.empty()) return found;
  roaring64_iterator_t* iterator = roaring64_iterator_create(bitmap);
  roaring64_iterator_move_equalorlarger(iterator, begin);
  roaring64_iterator_read(iterator, reinterpret_cast<uint64_t*>(found.data()), found.size());
  roaring64_iterator_free(iterator);
  return found;
}

}  // namespace frazil
