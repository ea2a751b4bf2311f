#pragma once

#include <gmock/gmock.h>

#include <string>

#include "frazil/error.h"

namespace frazil::testing {

// EXPECT_THAT([&] { ... }, FailsWith(ErrorKind::usage, "part of the message"));
inline auto FailsWith(ErrorKind kind, const std::string& text) {
  using namespace ::testing;
  return Throws<Error>(
      AllOf(Property(&Error::kind, kind), Property(&Error::what, HasSubstr(text))));
}

}  // namespace frazil::testing
