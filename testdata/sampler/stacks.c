// Spends its time under every kind of frame that an unwinder has to get through.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "spin.h"

CALLED void leaf(void) { SPIN(80); }

CALLED int compare(const void *a, const void *b) {
    leaf();
    return a < b;
}

CALLED void sort(void) {
    int numbers[2] = {OPAQUE(0)};
    qsort(numbers, 2, sizeof(int), compare);
}

CALLED void on_signal(int signal) { leaf(); }

CALLED void signalled(void) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
}

CALLED void signalled_on_another_stack(void) {
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR2);
}

CALLED void read_clock(void) {
    struct timespec now;
    FOR_CPU_MS(250) for (int i = 0; i < 2000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

CALLED void realigned(int size) {
    _Alignas(64) char aligned[64], varying[size];
    OPAQUE(&aligned[0]);
    OPAQUE(&varying[0]);
    leaf();
}

CALLED void recurse(int depth) {
    depth ? recurse(depth - 1) : leaf();
    OPAQUE(depth);
}

CALLED void tiny(void) { OPAQUE(0); }

CALLED void call_often(void) {
    FOR_CPU_MS(80) for (int i = 0; i < 2000; i++) tiny();
}

CALLED void *worker(void *unused) {
    leaf();
    return NULL;
}

int main(void) {
    sort();
    signalled();
    signalled_on_another_stack();
    read_clock();
    realigned(OPAQUE(100));
    recurse(999);
    call_often();
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    return pthread_join(thread, NULL);
}
