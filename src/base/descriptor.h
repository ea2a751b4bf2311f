#pragma once

#include <string>

namespace frazil {

// An open file descriptor, closed on destruction.
class Descriptor {
 public:
  // Opens with open(2)'s flags. On failure, throws "cannot `action` `path`: cause".
  Descriptor(const std::string& path, int flags, const char* action);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace frazil
