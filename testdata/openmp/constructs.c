// Each construct of OpenMP but tasks, on a team of three. A comment names each line that matters.
#include "../program.h"
#include <omp.h>
#include <sched.h>
#include <stdio.h>

static long total;
static omp_lock_t lock;
static omp_nest_lock_t nest;

CALLED void add(long amount) { __atomic_fetch_add(&total, OPAQUE(amount), __ATOMIC_RELAXED); }

// It ends in a tail call of the run-time.
CALLED void guarded(void) {
#pragma omp critical // guarded
    add(1);
}

CALLED void in_turn(int turn) { // ordered
#pragma omp ordered // ordered
    add(turn);
}

CALLED void locks(void) {
    omp_set_lock(&lock); // set
    add(2);
    omp_unset_lock(&lock); // unset
    omp_set_nest_lock(&nest); // set outer
    add(omp_test_nest_lock(&nest)); // test inner
    omp_unset_nest_lock(&nest); // unset inner
    omp_unset_nest_lock(&nest); // unset outer
    add(0);
}

// A worker that leaves a critical block makes libomp forget where the first thread has called it from.
// So they take turns there, and wait without the run-time.
#define WAIT_FOR(turn) while (__atomic_load_n(&turns, __ATOMIC_SEQ_CST) < (turn)) sched_yield()

CALLED void shared(void) {
    int turns = 0;
#pragma omp parallel num_threads(3) // team
    {
#pragma omp for schedule(dynamic) ordered // loop
        for (int i = 0; i < 7; i++) in_turn(i);
#pragma omp sections nowait // sections
        {
            add(3);
#pragma omp section
            add(4);
        }
#pragma omp barrier // barrier
#pragma omp master // master
        add(5);
        WAIT_FOR(omp_get_thread_num());
        guarded();
        __atomic_add_fetch(&turns, 1, __ATOMIC_SEQ_CST);
        WAIT_FOR(omp_get_num_threads());
        locks();
    }
}

// The region is this function's tail call.
CALLED void last(void) {
#pragma omp parallel num_threads(2) // last
    add(6);
}

int main(void) {
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
    shared();
    shared();
    last();
    printf("%ld\n", total);
}
