#pragma once

#include <cstdint>
#include <string>

namespace frazil {

// A random number from 1 to 2^63 - 1, as snapshot ids need.
int64_t random_id();

// A version 4 UUID in its usual spelling.
std::string random_uuid();

}  // namespace frazil
