// The calls that libstdc++ makes for a C++ program are recorded too.
//@ build: g++ -O2
//@ flags: -pthread -std=c++17
//@ instrument: -i 0 -R ^(main|add)$
//@ env: ROCPROFSYS_TRACE_THREAD_LOCKS=on
//@ env: ROCPROFSYS_TRACE_THREAD_RW_LOCKS=on
//@ calls: main > pthread_create = 2
//@ calls: main > pthread_join = 2
//@ calls: main > pthread_cond_broadcast = 1
//@ calls: add > pthread_mutex_lock = 2000
//@ calls: add > pthread_rwlock_rdlock = 2000
//@ stdout: ^2000$
#include "../program.h"
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>

static std::mutex mutex;
static std::shared_mutex readers;
static int total;

extern "C" CALLED void add() {
    for (int call = 0; call < 1000; call++) {
        std::shared_lock reading(readers);
        std::lock_guard writing(mutex);
        total++;
    }
}

int main() {
    std::thread first(add), second(add);
    first.join();
    second.join();
    std::condition_variable().notify_all();
    std::printf("%d\n", total);
}
