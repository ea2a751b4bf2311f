#include "base/random.h"

#include <fmt/format.h>

#include <limits>
#include <random>

namespace frazil {
namespace {

template <typename T>
T draw(T lowest) {
  thread_local std::random_device device("/dev/urandom");
  return std::uniform_int_distribution<T>(lowest, std::numeric_limits<T>::max())(device);
}

}  // namespace

int64_t random_id() {
  return draw<int64_t>(1);
}

std::string random_uuid() {
  const auto high = draw<uint64_t>(0);
  const auto low = draw<uint64_t>(0);
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff,
                     high & 0xfff, 0x8000 | (low >> 50), low & 0xffff'ffff'ffff);
}

}  // namespace frazil
