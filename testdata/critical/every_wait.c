// What is recorded for the critical path and what is left out, and that each call still does its job.
//@ build: gcc -O1
//@ flags: -pthread
//@ env: ROCPROFSYS_CRITICAL_TRACE=1
//@ calls: alone > pthread_mutex_lock = 0
//@ calls: alone > pthread_mutex_unlock = 0
//@ calls: alone > pthread_rwlock_unlock = 0
//@ calls: alone > pthread_spin_unlock = 0
//@ calls: contend > pthread_mutex_lock = 3
//@ calls: hold > pthread_mutex_unlock = 3
//@ calls: thread start = 5
//@ calls: thread end = 5
//@ calls: semaphores > sem_post = 1
//@ calls: semaphores > sem_wait = 1
//@ calls: semaphores > sem_timedwait = 1
//@ calls: futexes > futex wait = 2
//@ calls: futexes > futex wake = 1
//@ calls: children > fork = 1
//@ calls: children > waitpid = 1
//@ calls: children > system = 1
//@ calls: children > read = 1
//@ calls: sleeps > usleep = 1
//@ calls: sleeps > poll = 1
//@ stdout: ^all as expected$
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define KEPT __attribute__((noipa)) static

KEPT void alone(void) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
    pthread_spinlock_t spin;
    pthread_spin_init(&spin, 0);
    for (int round = 0; round < 100; round++) {
        assert(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
        assert(!pthread_rwlock_rdlock(&shared) && !pthread_rwlock_unlock(&shared));
        assert(!pthread_rwlock_wrlock(&shared) && !pthread_rwlock_unlock(&shared));
        assert(!pthread_spin_lock(&spin) && !pthread_spin_unlock(&spin));
    }
}

KEPT void *contend(void *mutex) {
    assert(!pthread_mutex_lock(mutex) && !pthread_mutex_unlock(mutex));
    return 0;
}

KEPT void hold(int robustness, int protocol) {
    pthread_mutexattr_t kind;
    pthread_mutex_t mutex;
    pthread_t thread;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, robustness), pthread_mutexattr_setprotocol(&kind, protocol);
    assert(!pthread_mutex_init(&mutex, &kind) && !pthread_mutex_lock(&mutex));
    int held_alone = mutex.__data.__lock;
    pthread_create(&thread, 0, contend, &mutex);
    while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_SEQ_CST) == held_alone) sched_yield();
    assert(!pthread_mutex_unlock(&mutex) && !pthread_join(thread, 0));
}

KEPT void semaphores(void) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    assert(!sem_post(&semaphore) && !sem_wait(&semaphore));
    assert(sem_timedwait(&semaphore, &(struct timespec){0}) == -1 && errno == ETIMEDOUT);
}

KEPT void futexes(void) {
    int word = 1;
    struct timespec past = {0};
    assert(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, 0) == -1 && errno == EAGAIN);
    // The last argument is on the stack, and a 0 there is invalid.
    assert(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 1, &past, 0, 1) == -1 && errno == ETIMEDOUT);
    assert(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 0);
    assert(syscall(SYS_getpid) == getpid());
}

KEPT void children(void) {
    int ends[2], status;
    char byte;
    assert(pipe(ends) == 0);
    pid_t child = fork();
    // A child that calls nothing which is recorded leaves no files.
    if (child == 0) execl("/bin/sleep", "sleep", "1000", (char *)0);
    assert(waitpid(child, &status, WNOHANG) == 0 && kill(child, SIGKILL) == 0);
    assert(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
    assert(WEXITSTATUS(system("exit 3")) == 3);
    struct sigaction interrupt = {.sa_handler = (void (*)(int))getpid};
    sigaction(SIGALRM, &interrupt, 0), ualarm(50000, 50000);
    assert(read(ends[0], &byte, 1) == -1 && errno == EINTR);
    ualarm(0, 0);
}

KEPT void sleeps(void) { assert(usleep(1) == 0 && poll(0, 0, 2) == 0); }
KEPT void *cancelled(void *semaphore) { return sem_wait(semaphore), semaphore; }
KEPT int of_c11(void *unused) { return unused ? 0 : 7; }

int main(void) {
    alone();
    hold(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    hold(PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    hold(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
    semaphores(), futexes(), children(), sleeps();

    pthread_t thread;
    sem_t never;
    void *result;
    int number;
    sem_init(&never, 0, 0), pthread_create(&thread, 0, cancelled, &never), pthread_cancel(thread);
    assert(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    assert(!thrd_create(&thread, of_c11, 0) && !thrd_join(thread, &number) && number == 7);
    puts("all as expected");
}
