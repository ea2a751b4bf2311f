#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

namespace frazil {

// A vector of plain values for hot loops. It grows without initializing, and keeps `kSlack` spare
// bytes past its capacity, so that code may read or write in whole blocks beyond the end.
template <typename T>
  requires std::is_trivially_copyable_v<T>
class Buffer {
 public:
  static constexpr size_t kSlack = 64;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { std::free(begin_); }

  T* data() { return begin_; }
  const T* data() const { return begin_; }
  T* begin() { return begin_; }
  const T* begin() const { return begin_; }
  T* end() { return end_; }
  const T* end() const { return end_; }
  T& operator[](size_t index) { return begin_[index]; }
  const T& operator[](size_t index) const { return begin_[index]; }
  T& back() { return end_[-1]; }

  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  size_t capacity_bytes() const { return (limit_ - begin_) * sizeof(T); }

  std::string_view view() const {
    return {reinterpret_cast<const char*>(begin_), size() * sizeof(T)};
  }

  void clear() { end_ = begin_; }

  // Makes room for `count` more values, and returns where they go. `advance` then keeps them.
  T* room_for(size_t count) {
    if (static_cast<size_t>(limit_ - end_) < count) [[unlikely]]
      grow(size() + count);
    return end_;
  }
  void advance(size_t count) { end_ += count; }

  // Adds `count` uninitialized values, and returns the first.
  T* extend(size_t count) {
    T* first = room_for(count);
    end_ = first + count;
    return first;
  }

  void resize(size_t count) {
    if (count > size()) room_for(count - size());
    end_ = begin_ + count;
  }

  void push_back(T value) {
    *room_for(1) = value;
    ++end_;
  }

  void append(const T* values, size_t count) {
    if (count > 0) std::memcpy(extend(count), values, count * sizeof(T));
  }

  void append(std::string_view bytes)
    requires(sizeof(T) == 1)
  {
    append(reinterpret_cast<const T*>(bytes.data()), bytes.size());
  }

  template <typename Scalar>
  void append_bytes_of(Scalar value)
    requires(sizeof(T) == 1)
  {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  [[gnu::noinline]] void grow(size_t needed) {
    const size_t count = size();
    const size_t capacity = std::max<size_t>(needed, 2 * (limit_ - begin_));
    void* grown = std::realloc(begin_, capacity * sizeof(T) + kSlack);
    if (grown == nullptr) throw std::bad_alloc();
    begin_ = static_cast<T*>(grown);
    end_ = begin_ + count;
    limit_ = begin_ + capacity;
  }

  T* begin_ = nullptr;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

template <typename Scalar>
Scalar load(const void* bytes) {
  Scalar value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Copies between buffers. A short copy takes one fixed-size move, which their slack allows.
inline void copy_with_slack(char* to, const char* from, size_t size) {
  constexpr size_t kShort = 32;
  if (size <= kShort) {
    std::memcpy(to, from, kShort);
  } else {
    std::memcpy(to, from, size);
  }
}

}  // namespace frazil
