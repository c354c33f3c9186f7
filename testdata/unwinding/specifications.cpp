// Exception specifications let the same types through, and `noexcept` still ends the program.
//@ flags: -std=c++14 -Wno-deprecated -Wno-deprecated-declarations
//@ status: 9
//@ calls: main > allows_numbers = 3
//@ calls: allows_numbers > translate = 1
//@ calls: main > promises_none > thrower = 1
//@ stdout: int 1\slong 2\sint 3\sterminated
#include "../program.h"
#include <cstdio>
#include <cstdlib>
#include <exception>

CALLED void thrower(int kind) {
    if (kind == 0) throw 1;
    if (kind == 1) throw 2L;
    if (kind == 2) throw "text";
}

CALLED void translate() { throw 3; }
CALLED void allows_numbers(int kind) throw(long, int) { thrower(kind); }
CALLED void promises_none(int kind) noexcept { thrower(kind); }

CALLED void terminated() {
    std::puts("terminated");
    std::exit(9);
}

int main() {
    std::set_unexpected(translate);
    std::set_terminate(terminated);
    for (int kind = 0; kind < 3; kind++) {
        try {
            allows_numbers(kind);
        } catch (int number) {
            std::printf("int %d\n", number);
        } catch (long number) {
            std::printf("long %ld\n", number);
        }
    }
    try {
        promises_none(OPAQUE(0));
    } catch (...) {
        std::puts("escaped");
    }
}
