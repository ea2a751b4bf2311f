#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace frazil {

// Safe to read from several threads.
class InputFile {
 public:
  virtual ~InputFile() = default;

  virtual int64_t size() const = 0;

  // Fills all of `into`, or throws.
  virtual void read_at(int64_t offset, std::span<char> into) = 0;
};

// A new file. If it is destroyed before `close` has returned, it is removed.
class OutputFile {
 public:
  virtual ~OutputFile() = default;

  virtual void write(std::span<const std::string_view> pieces) = 0;

  // When this returns, the file survives a power cut.
  virtual void close() = 0;
};

// Immutable files by URI. Safe to use from several threads. Errors name the file and the cause, and
// a missing file is `not_found`.
class Store {
 public:
  virtual ~Store() = default;

  virtual std::unique_ptr<InputFile> open(std::string_view uri) = 0;
  virtual std::unique_ptr<OutputFile> create(std::string_view uri) = 0;

  // Removing a file that does not exist succeeds.
  virtual void remove(std::string_view uri) = 0;

  std::string read(std::string_view uri);
  void write(std::string_view uri, std::string_view bytes);

  // For clean-up, whose failure must not fail the work: it warns and leaves the file.
  void discard(std::string_view uri) noexcept;
};

}  // namespace frazil
