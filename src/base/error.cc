#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace frazil {

void fail_errno(std::string_view action, std::string_view path) {
  const int code = errno;
  const ErrorKind kind = code == ENOENT   ? ErrorKind::not_found
                         : code == EEXIST ? ErrorKind::already_exists
                                          : ErrorKind::io;
  fail(kind, "cannot {} {}: {}", action, path, std::generic_category().message(code));
}

}  // namespace frazil
