#include "base/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace frazil {
namespace {

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

struct Task::State {
  std::move_only_function<void()> work;
  std::exception_ptr failure;
  std::atomic<bool> done = false;
};

Task& Task::operator=(Task&& other) noexcept {
  if (this != &other) {
    abandon();
    pool_ = other.pool_;
    state_ = std::move(other.state_);
  }
  return *this;
}

bool Task::done() const {
  return !state_ || state_->done;
}

void Task::wait() {
  if (!done()) {
    std::unique_lock lock(pool_->mutex_);
    while (!state_->done) {
      if (pool_->queue_.empty()) {
        pool_->finished_.wait(lock);
      } else {
        pool_->run_next(lock);
      }
    }
  }
  if (state_ && state_->failure) std::rethrow_exception(state_->failure);
}

void Task::abandon() {
  if (done()) return;
  std::unique_lock lock(pool_->mutex_);
  if (std::erase(pool_->queue_, state_) > 0) return;
  pool_->finished_.wait(lock, [this] { return state_->done.load(); });
}

ThreadPool::ThreadPool(int threads) : threads_(threads > 0 ? threads : usable_cores()) {
  for (int i = 1; i < threads_; ++i) {
    workers_.emplace_back([this] {
      std::unique_lock lock(mutex_);
      while (true) {
        queued_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
        if (stopping_) return;
        run_next(lock);
      }
    });
  }
}

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  queued_.notify_all();
}

Task ThreadPool::submit(std::move_only_function<void()> work) {
  Task task;
  task.pool_ = this;
  task.state_ = std::make_shared<Task::State>();
  task.state_->work = std::move(work);
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(task.state_);
  }
  queued_.notify_one();
  return task;
}

void ThreadPool::for_each(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<Task> helpers;
  for (size_t i = 1; i < std::min<size_t>(count, threads_); ++i) helpers.push_back(submit(drain));
  drain();
  for (Task& helper : helpers) helper.wait();
}

void ThreadPool::run_next(std::unique_lock<std::mutex>& lock) {
  const std::shared_ptr<Task::State> state = std::move(queue_.front());
  queue_.pop_front();
  lock.unlock();
  try {
    std::exchange(state->work, nullptr)();
  } catch (...) {
    state->failure = std::current_exception();
  }
  lock.lock();
  state->done = true;
  finished_.notify_all();
}

}  // namespace frazil
