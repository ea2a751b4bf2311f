#pragma once

#include <fmt/format.h>

#include <utility>

#include "frazil/error.h"

namespace frazil {

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

// Throws for the current errno, as in "cannot write /a/b: No space left on device".
[[noreturn]] void fail_errno(std::string_view action, std::string_view path);

}  // namespace frazil
