/* For programs that go on until the test has seen enough experiments, and makes the file `stop`. */
#include <unistd.h>

static int goes_on(void) { return access("stop", F_OK) != 0; }

/* About a millisecond. */
#define WORK() \
    for (unsigned long left = 1000000, x = 3; left; left--) __asm__ volatile("imul %0, %0" : "+r"(x))
