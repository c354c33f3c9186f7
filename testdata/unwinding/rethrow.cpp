// An exception is rethrown at every level of a recursion, stored, and thrown again elsewhere.
// Another is thrown and caught inside a destructor while the first is on its way.
//@ flags: -std=c++17
//@ calls: descend = 6
//@ calls: descend > note = 6
//@ calls: main > descend > note = 1
//@ calls: descend > throws_inside = 6
//@ calls: main > throw_again = 1
//@ calls: main > note = 1
//@ stdout: level 42
#include "../program.h"
#include <cstdio>
#include <exception>

CALLED void note(int level) { std::printf("level %d\n", level); }

CALLED void throws_inside() {
    try {
        if (OPAQUE(1)) throw 'x';
    } catch (char letter) {
        std::printf("%c, with %d on the way\n", letter, std::uncaught_exceptions());
    }
}

struct Guard {
    __attribute__((always_inline)) ~Guard() { throws_inside(); }
};

CALLED void descend(int level) {
    try {
        Guard guard;
        if (level == 0) throw 42;
        descend(level - 1);
    } catch (...) {
        note(level);
        throw;
    }
}

CALLED void throw_again(const std::exception_ptr &stored) { std::rethrow_exception(stored); }

int main() {
    std::exception_ptr stored;
    try {
        descend(OPAQUE(5));
    } catch (...) {
        stored = std::current_exception();
    }
    try {
        throw_again(stored);
    } catch (int number) {
        note(number);
    }
}
