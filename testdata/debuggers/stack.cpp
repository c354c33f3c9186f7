// Prints its own backtrace as addresses in the file, from below a method, an inlined call and a
// cold part. With an argument it also reads past a heap block there. The tests find lines by the
// marks at their ends.
#include "../program.h"
#include <cstdio>
#include <cstdlib>
#include <execinfo.h>
#include <link.h>

int overrun;

CALLED __attribute__((cold)) int innermost(int n) {
    void *frames[4];
    int count = backtrace(frames, 4); // in innermost
    for (int at = 0; at < count; at++) {
        std::printf("%#lx\n", reinterpret_cast<ElfW(Addr)>(frames[at]) - 1 - _r_debug.r_map->l_addr);
    }
    if (overrun) n += static_cast<volatile char *>(std::malloc(8))[OPAQUE(8)]; // overrun
    return n + 40;
}

static inline __attribute__((always_inline)) int inlined(int n) {
    return n == 1 ? innermost(n) + 1 : n; // in inlined
}

namespace shapes {
struct Square {
    int side;
    int area(int n);
};

CALLED int Square::area(int n) {
    int result = inlined(n); // in area
    return OPAQUE(result) * side;
}
} // namespace shapes

CALLED int outer(int n) {
    shapes::Square square{2}; // first of outer
    int area = square.area(n); // in outer
    return OPAQUE(area) + 1; // last of outer
}

int main(int count, char **) {
    overrun = count > 1;
    int result = outer(OPAQUE(1)); // in main
    return result == 0;
}
