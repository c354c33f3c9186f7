// Exceptions cross a realigned frame whose rules are expressions, one with arguments pushed for the
// call that throws, one that saves vector registers, a library's frames, and a signal's.
//@ build: g++ -O{0,2} -fnon-call-exceptions
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > pushes_arguments = 3
//@ calls: pushes_arguments > many_arguments > realigned > windows_convention > compare = 3
//@ calls: pushes_arguments > handled = 3
//@ calls: main > faults > on_fault = 1
//@ calls: main > faults > handled = 1
#include "../program.h"
#include <csignal>
#include <cstdio>
#include <cstdlib>

CALLED void handled(long value) { std::printf("%ld\n", value); }
CALLED int compare(const void *first, const void *) { throw *static_cast<const int *>(first) * 0L + 5; }

CALLED __attribute__((ms_abi)) void windows_convention(int *numbers, char *) {
    std::qsort(numbers, 2, sizeof *numbers, compare);
}

CALLED void realigned(int length) {
    alignas(64) int numbers[2] = {2, 1};
    windows_convention(numbers, static_cast<char *>(__builtin_alloca(length)));
}

CALLED long many_arguments(long a, long b, long c, long d, long e, long f, long g, long h) {
    realigned(a + b + c + d + e + f + g + h);
    return OPAQUE(a);
}

CALLED long pushes_arguments(long n) {
    long kept = OPAQUE(n * 17);
    try {
        kept += many_arguments(n, 2, 3, 4, 5, 6, 7, n);
    } catch (long value) {
        handled(value + kept);
    }
    return kept;
}

CALLED void on_fault(int signal) { throw signal; }

CALLED int faults(volatile int *address) {
    try {
        return *address;
    } catch (int signal) {
        handled(signal);
    }
    return OPAQUE(0);
}

int main() {
    for (long n = 0; n < 3; n++) std::printf("%ld\n", pushes_arguments(n));
    std::signal(SIGSEGV, on_fault);
    return faults(nullptr);
}
