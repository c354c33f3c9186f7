// Keeps the optimiser from changing how often a test program's functions are called.
#pragma once

// Never inlined, cloned or merged with an equal function.
#ifdef __clang__
#define CALLED __attribute__((noinline))
#else
#define CALLED __attribute__((noipa))
#endif

// The value, unknown to the optimiser. It is also a side effect, so a function that uses it is
// never found to be pure.
#define OPAQUE(value)                            \
    ({                                           \
        __typeof__((value) + 0) copy_ = (value); \
        __asm__ volatile("" : "+r"(copy_));      \
        copy_;                                   \
    })

// Enough calls to fill the runtime's buffers several times, so that its slow path runs too.
#define MANY_CALLS 100000
