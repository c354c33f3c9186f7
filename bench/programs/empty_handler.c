// Preloaded: interrupts the main thread after every PERIOD_NS nanoseconds of its CPU time, and does
// nothing. A POSIX timer on that clock would fire no more often than the kernel's tick.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void handle(int signal) { (void)signal; }

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = atol(getenv("PERIOD_NS")),
        .exclude_kernel = 1,
    };
    int event = syscall(SYS_perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0 || sigaction(SIGURG, &action, NULL) || fcntl(event, F_SETOWN, getpid()) ||
        fcntl(event, F_SETSIG, SIGURG) || fcntl(event, F_SETFL, O_ASYNC))
        abort();
}
