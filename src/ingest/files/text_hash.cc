#include "ingest/files/text_hash.h"

#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include <fmt/format.h>
#include <xxhash.h>

namespace frazil {

TextHash::TextHash() : state_(std::make_unique<XXH3_state_t>()) {
  XXH3_128bits_reset(state_.get());
}

TextHash::~TextHash() = default;

void TextHash::add(std::string_view text) {
  XXH3_128bits_update(state_.get(), text.data(), text.size());
}

std::string TextHash::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace frazil
