// Exceptions pass through instrumented frames, run their cleanups, and are caught by type.
// The frames that they unwind close, so the next call has the right parent.
//@ build: default
//@ build: g++ -O2 -static-libgcc -static-libstdc++
//@ build: g++ -O2 -fno-pie -no-pie -mcmodel=large
//@ build: clang++ -O2 -fno-pie -no-pie -fuse-ld=lld
//@ flags: -std=c++17 -fno-optimize-sibling-calls
//@ calls: main > attempt = 5
//@ calls: attempt > guarded > thrower = 5
//@ calls: attempt > guarded > clean_up = 5
//@ calls: main > attempt > handled = 4
//@ calls: main > after = 5
//@ parents: handled = attempt
//@ stdout: int 7[\s\S]*derived[\s\S]*standard[\s\S]*anything
#include "../program.h"
#include <cstdio>
#include <stdexcept>

struct Base {
    const char *name;
};
struct Derived : Base {};

CALLED void clean_up(int kind) { std::printf("cleanup %d\n", kind); }
CALLED void handled(const char *what, long value) { std::printf("%s %ld\n", what, value); }
CALLED void after() { std::puts("after"); }

struct Guard {
    int kind;
    __attribute__((always_inline)) ~Guard() { clean_up(kind); }
};

CALLED int thrower(int kind) {
    if (kind == 1) throw 7;
    if (kind == 2) throw Derived{{"derived"}};
    if (kind == 3) throw std::out_of_range("standard");
    if (kind == 4) throw 2.5;
    return OPAQUE(kind);
}

CALLED int guarded(int kind) {
    Guard guard{kind};
    return thrower(kind) + 1;
}

CALLED void attempt(int kind) {
    // These live in callee-saved registers, which the unwinder must bring back.
    long first = OPAQUE(kind * 11L), second = OPAQUE(kind * 13L);
    try {
        std::printf("returned %d\n", guarded(kind));
    } catch (int number) {
        handled("int", number);
    } catch (const Base &base) {
        handled(base.name, first);
    } catch (const std::exception &error) {
        handled(error.what(), second);
    } catch (...) {
        handled("anything", first + second);
    }
    std::printf("%ld %ld\n", first, second);
}

int main() {
    for (int kind = 0; kind < 5; kind++) {
        attempt(kind);
        after();
    }
}
