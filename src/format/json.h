#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/buffer.h"

// JSON as metadata needs it: strict about types, and fast. It keeps simdjson to one source file.
namespace frazil {

bool is_valid_utf8(std::string_view text);

// A value in a JsonDocument, which must outlive it. Asking for the wrong type throws
// `invalid_data`, naming the member.
class Json {
 public:
  bool is_null() const;
  bool is_text() const;
  bool is_array() const;

  // For bool, int32_t, int64_t, std::string_view and std::string.
  template <typename T>
  T as() const;
  std::string_view text() const;
  std::string dump() const;

  // A member that is null counts as absent.
  std::optional<Json> find(std::string_view key) const;
  Json at(std::string_view key) const;

  template <typename T>
  T get(std::string_view key) const {
    return at(key).as<T>();
  }
  template <typename T>
  std::optional<T> get_optional(std::string_view key) const {
    const std::optional<Json> member = find(key);
    return member ? std::optional(member->as<T>()) : std::nullopt;
  }

  std::vector<Json> elements() const;
  void for_each_member(const std::function<void(std::string_view, const Json&)>& visit) const;

  template <typename Read>
  auto read_each(const Read& read) const {
    const std::vector<Json> items = elements();
    std::vector<std::invoke_result_t<Read, const Json&>> results;
    results.reserve(items.size());
    for (const Json& item : items) results.push_back(std::invoke(read, item));
    return results;
  }

 private:
  friend class JsonDocument;
  using Handle = std::array<uint64_t, 2>;

  Json(Handle handle, std::string_view name) : handle_(handle), name_(name) {}

  Handle handle_;
  std::string_view name_;
};

class JsonDocument {
 public:
  explicit JsonDocument(std::string_view text);
  ~JsonDocument();

  Json root() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Writes compact JSON, and places the commas.
class JsonWriter {
 public:
  template <typename Fill>
  void object(const Fill& fill) {
    open('{');
    fill();
    close('}');
  }

  template <typename Items, typename Write>
  void array(const Items& items, const Write& write) {
    open('[');
    for (const auto& item : items) write(item);
    close(']');
  }

  JsonWriter& key(std::string_view name);
  void raw(std::string_view json);

  template <typename T>
  void value(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      raw(value ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
      integer(value);
    } else {
      text(value);
    }
  }

  template <typename T>
  void member(std::string_view name, const T& content) {
    key(name).value(content);
  }
  template <typename T>
  void member(std::string_view name, const std::optional<T>& content) {
    if (content) member(name, *content);
  }

  // Throws a usage error if any text was not UTF-8, as no reader would take the result.
  std::string finish() const;

 private:
  void separate();
  void open(char bracket);
  void close(char bracket);
  void integer(int64_t number);
  void text(std::string_view text);

  Buffer<char> out_;
  int depth_ = 0;
  bool needs_comma_ = false;
};

}  // namespace frazil
