#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace frazil {

class ThreadPool;

// Work given to a pool. Destroying the handle cancels the work, or waits if it has begun, so the
// work may refer to anything that outlives its handle.
class Task {
 public:
  Task() = default;
  Task(Task&& other) noexcept = default;
  Task& operator=(Task&& other) noexcept;
  ~Task() { abandon(); }

  bool done() const;

  // Runs queued work until this task is done. Rethrows what the task threw.
  void wait();

 private:
  friend class ThreadPool;
  struct State;

  void abandon();

  ThreadPool* pool_ = nullptr;
  std::shared_ptr<State> state_;
};

// Runs tasks in the order given. A thread that waits works too, so a pool of N threads starts only
// N - 1, and never uses more than N cores.
class ThreadPool {
 public:
  // Zero means one thread for each core that the process may use.
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();

  int threads() const { return threads_; }

  [[nodiscard]] Task submit(std::move_only_function<void()> work);

  // Calls `work` for each index below `count`, and returns when all calls have.
  void for_each(size_t count, const std::function<void(size_t)>& work);

 private:
  friend class Task;

  void run_next(std::unique_lock<std::mutex>& lock);

  int threads_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable finished_;
  std::deque<std::shared_ptr<Task::State>> queue_;
  bool stopping_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace frazil
