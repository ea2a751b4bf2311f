#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace frazil {

// The hash of a file's text so far.
class TextHash {
 public:
  TextHash();
  ~TextHash();

  void add(std::string_view text);
  std::string digest() const;

 private:
  std::unique_ptr<XXH3_state_s> state_;
};

}  // namespace frazil
