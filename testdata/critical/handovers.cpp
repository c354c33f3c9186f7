// Two threads hand the path to and fro, each time by other means. The one that has handed it over works
// on for a while, and then waits for it to come back.
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <future>
#include <latch>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "known.h"

extern "C" {
OFF_PATH(beside)
ON_PATH(before_future)
ON_PATH(before_condition)
ON_PATH(before_latch)
ON_PATH(before_atomic)
ON_PATH(before_barrier)
ON_PATH(before_posix_barrier)
ON_PATH(before_shared_mutex)
ON_PATH(before_spin_lock)
ON_PATH(before_join)
ON_PATH(before_async)
}

static std::promise<void> promise;
static std::mutex mutex;
static std::condition_variable condition;
static bool is_ready;
static std::latch latch(1);
static std::atomic<int> flag;
static std::barrier barrier(2);
static pthread_barrier_t posix_barrier;
static std::shared_mutex shared_mutex;
static pthread_spinlock_t spin_lock;
static std::atomic<pid_t> main_id, other_id;

// libstdc++ yields a few times before it blocks, which takes long on a busy machine.
INLINE void until_blocked(const std::atomic<pid_t> &id) {
    while (!is_blocked(id)) nap();
}

static void other() {
    other_id = gettid();
    pthread_spin_lock(&spin_lock);
    beside(0, 10), promise.get_future().wait();
    before_condition(2, 20);
    { std::lock_guard guard(mutex); is_ready = true; }
    condition.notify_one();
    beside(0, 10), latch.wait();
    before_atomic(4, 20), until_blocked(main_id), flag = 1, flag.notify_one();
    beside(0, 10), barrier.arrive_and_wait();
    before_posix_barrier(6, 20), pthread_barrier_wait(&posix_barrier);
    beside(0, 10), shared_mutex.lock_shared();
    before_spin_lock(8, 20), pthread_spin_unlock(&spin_lock);
    beside(0, 10);
}

int main() {
    set_up_arrivals();
    main_id = gettid();
    pthread_barrier_init(&posix_barrier, nullptr, 2), pthread_spin_init(&spin_lock, 0);
    shared_mutex.lock();
    std::thread thread(other);
    before_future(1, 20), promise.set_value();
    beside(0, 10);
    { std::unique_lock guard(mutex); condition.wait(guard, [] { return is_ready; }); }
    before_latch(3, 20), until_blocked(other_id), latch.count_down();
    beside(0, 10), flag.wait(0);
    before_barrier(5, 20), until_blocked(other_id), (void)barrier.arrive();
    beside(0, 10), pthread_barrier_wait(&posix_barrier);
    before_shared_mutex(7, 20), shared_mutex.unlock();
    beside(0, 10), pthread_spin_lock(&spin_lock);

    std::thread last([] { before_join(10, 20); });
    beside(0, 10), last.join();
    auto result = std::async(std::launch::async, [] { before_async(11, 20); });
    beside(0, 10), result.get();
    thread.join();
}
