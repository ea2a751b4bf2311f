#include "base/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace frazil {

Descriptor::Descriptor(const std::string& path, int flags, const char* action)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_errno(action, path);
}

Descriptor::~Descriptor() {
  ::close(descriptor_);
}

}  // namespace frazil
