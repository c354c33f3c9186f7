// C++20 coroutines: a generator that is resumed from two callers, and destroyed while suspended.
//@ flags: -std=c++20 -fno-optimize-sibling-calls
//@ calls: square = 20
//@ calls: main > take_one = 10
//@ calls: main > take_two = 5
//@ calls: main > report = 15
//@ calls: release = 1
#include "../program.h"
#include <coroutine>
#include <cstdio>

struct Generator {
    struct promise_type {
        long value;
        Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(long next) { return value = next, std::suspend_always{}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
};

CALLED long square(long n) { return OPAQUE(n) * n; }
CALLED void release() { std::puts("released"); }
CALLED void report(long value) { std::printf("%ld\n", value); }

CALLED Generator squares() {
    struct Guard {
        ~Guard() { release(); }
    } guard;
    for (long n = 0;; n++) co_yield square(n);
}

CALLED long take_one(Generator generator) {
    generator.handle.resume();
    return generator.handle.promise().value;
}

CALLED long take_two(Generator generator) {
    generator.handle.resume();
    generator.handle.resume();
    return generator.handle.promise().value;
}

int main() {
    Generator generator = squares();
    for (int i = 0; i < 15; i++) report(i % 3 ? take_one(generator) : take_two(generator));
    generator.handle.destroy();
}
