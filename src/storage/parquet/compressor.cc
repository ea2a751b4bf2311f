#include "storage/parquet/compressor.h"

#define ZSTD_STATIC_LINKING_ONLY  // For ZSTD_c_literalCompressionMode.
#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace frazil::parquet {
namespace {

constexpr int kDefaultZstdLevel = 1;
constexpr int kDefaultGzipLevel = 4;

// At its lowest level zstd all but stops looking for repeats, and only codes the bytes.
constexpr int kLevelWithoutMatching = -ZSTD_TARGETLENGTH_MAX;
constexpr size_t kSampleBytes = size_t{32} * 1024;
constexpr double kLeastGainFromMatching = 1.04;

size_t zstd(std::string_view input, int level, Buffer<char>& out) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  out.resize(ZSTD_compressBound(input.size()));
  const size_t size =
      ZSTD_compress2(context.get(), out.data(), out.size(), input.data(), input.size());
  if (ZSTD_isError(size))
    fail(ErrorKind::io, "cannot compress a page: {}", ZSTD_getErrorName(size));
  out.resize(size);
  return size;
}

void gzip(std::string_view input, int level, Buffer<char>& out) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(std::clamp(level, 1, 12)), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  out.resize(libdeflate_gzip_compress_bound(compressor.get(), input.size()));
  out.resize(libdeflate_gzip_compress(compressor.get(), input.data(), input.size(), out.data(),
                                      out.size()));
}

void snap(std::string_view input, Buffer<char>& out) {
  size_t size = snappy::MaxCompressedLength(input.size());
  out.resize(size);
  snappy::RawCompress(input.data(), input.size(), out.data(), &size);
  out.resize(size);
}

}  // namespace

Compression Compression::of_table(const Properties& properties) {
  constexpr std::string_view kLevel = "write.parquet.compression-level";
  const std::string name =
      to_lower(get_text(properties, "write.parquet.compression-codec", "zstd"));
  Compression compression;
  if (name == "uncompressed" || name == "none") {
    compression.codec = Codec::none;
  } else if (name == "snappy") {
    compression.codec = Codec::snappy;
  } else if (name == "gzip") {
    compression.codec = Codec::gzip;
  } else if (name != "zstd") {
    log::warn("writing zstd in place of the table's codec '{}'", name);
    return compression;
  }
  if (properties.contains(kLevel)) compression.level = get_integer(properties, kLevel, 0);
  return compression;
}

std::string_view Compressor::compress(std::string_view page) {
  thread_local Buffer<char> out;
  switch (compression_.codec) {
    case Compression::Codec::none:
      return page;
    case Compression::Codec::snappy:
      snap(page, out);
      break;
    case Compression::Codec::gzip:
      gzip(page, compression_.level.value_or(kDefaultGzipLevel), out);
      break;
    case Compression::Codec::zstd:
      compress_zstd(page, out);
      break;
  }
  return out.view();
}

// Ids and hashes have no repeats to find, and looking for them is most of zstd's work. A sample
// from the column's first large page shows whether it pays.
void Compressor::compress_zstd(std::string_view page, Buffer<char>& out) {
  if (!compression_.level && !worth_matching_ && page.size() >= 4 * kSampleBytes) {
    const std::string_view sample = page.substr(page.size() - kSampleBytes);
    const auto matched = static_cast<double>(zstd(sample, kDefaultZstdLevel, out));
    const auto coded = static_cast<double>(zstd(sample, kLevelWithoutMatching, out));
    worth_matching_ = coded > matched * kLeastGainFromMatching;
  }
  const int level = worth_matching_.value_or(true) ? kDefaultZstdLevel : kLevelWithoutMatching;
  zstd(page, compression_.level.value_or(level), out);
}

}  // namespace frazil::parquet
