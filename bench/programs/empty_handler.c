// Preloaded: interrupts the program every PERIOD_NS nanoseconds, and does nothing.
#include <signal.h>
#include <stdlib.h>
#include <time.h>

static void handle(int signal) { (void)signal; }

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    struct timespec period = {.tv_nsec = atol(getenv("PERIOD_NS"))};
    timer_t timer;
    if (sigaction(SIGURG, &action, NULL) || timer_create(CLOCK_MONOTONIC, &event, &timer) ||
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL))
        abort();
}
