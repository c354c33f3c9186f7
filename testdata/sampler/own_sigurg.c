// Sends itself SIGURG in every way, and takes it in every way.
#include "signals.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

static _Atomic int calls, code, sender, taker, is_over;
static sigset_t urgent, all_others;

static void note(int number, siginfo_t *info, void *context) {
    CHECK(number == SIGURG && info->si_signo == SIGURG && !info->si_errno && is_blocked(SIGURG));
    code = info->si_code, sender = info->si_pid, taker = gettid();
    calls++;
}

static int took(int expected_code) {
    int count = __atomic_exchange_n(&calls, 0, __ATOMIC_SEQ_CST);
    return count == 1 && code == expected_code && (code == SI_KERNEL || sender == getpid());
}

static int send_by(int way) {
    if (way == 0) return kill(getpid(), SIGURG), SI_USER;
    if (way == 1) return raise(SIGURG), SI_TKILL;
    if (way == 2) return pthread_kill(pthread_self(), SIGURG), SI_TKILL;
    return sigqueue(getpid(), SIGURG, (union sigval){7}), SI_QUEUE;
}

CALLED void while_pending(void) {
    for (int way = 0; way < 4; way++) {
        int sent = send_by(way);
        CHECK(took(sent));
        change(SIG_BLOCK, SIGURG);
        SPIN(5);
        CHECK(!is_pending(SIGURG));
        send_by(way), send_by(way);
        SPIN(20);
        CHECK(!calls && is_pending(SIGURG) && !is_pending(SIGSTKFLT));
        change(SIG_UNBLOCK, SIGURG);
        CHECK(took(sent) && !is_pending(SIGURG));
    }
    for (int round = 0; round < 20000; round++) CHECK(!raise(SIGURG) && took(SI_TKILL));
}

static void out_of_band(void) {
    int pair[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    fcntl(pair[0], F_SETOWN, getpid());
    change(SIG_BLOCK, SIGURG);
    // Before Linux 5.15, local sockets have no such data.
    int is_sent = send(pair[1], "!", 1, MSG_OOB) == 1;
    CHECK(!calls && is_pending(SIGURG) == is_sent);
    change(SIG_UNBLOCK, SIGURG);
    CHECK(took(SI_KERNEL) == is_sent);
}

static void by_waiting(void) {
    int epoll = epoll_create1(0), number;
    siginfo_t info;
    for (int way = 0; way < 4; way++) {
        int sent = send_by(way);
        CHECK(!sigwait(&urgent, &number) && number == SIGURG);
        send_by(way);
        CHECK(sigwaitinfo(&urgent, &info) == SIGURG && info.si_pid == getpid() && !info.si_errno);
        CHECK(info.si_code == (sent == SI_TKILL ? SI_USER : sent));
        CHECK(sent != SI_QUEUE || info.si_value.sival_int == 7);
        send_by(way);
        CHECK(sigsuspend(&all_others) == -1 && took(sent));
        send_by(way);
        CHECK(ppoll(NULL, 0, &(struct timespec){}, &urgent) == 0 && !calls);
        CHECK(ppoll(NULL, 0, NULL, &all_others) == -1 && took(sent));
        send_by(way);
        CHECK(pselect(0, NULL, NULL, NULL, NULL, &all_others) == -1 && took(sent));
        send_by(way);
        CHECK(epoll_pwait(epoll, &(struct epoll_event){}, 1, -1, &all_others) == -1 && took(sent));
        CHECK(is_blocked(SIGURG));
    }
    FOR_CPU_MS(60) CHECK(sigtimedwait(&urgent, &info, &(struct timespec){}) == -1 && errno == EAGAIN);

    pid_t child = fork();
    if (!child) usleep(20000), kill(getppid(), SIGURG), _exit(0);
    CHECK(sigsuspend(&all_others) == -1 && calls == 1 && sender == child);
    calls = 0;
    wait(NULL);
}

CALLED void after_signalfd(void) {
    int descriptor = signalfd(-1, &urgent, SFD_NONBLOCK);
    struct signalfd_siginfo infos[2];
    for (int way = 0; way < 4; way++) {
        int sent = send_by(way);
        SPIN(5);
        CHECK(read(descriptor, infos, sizeof infos) == sizeof *infos && !infos->ssi_errno);
        CHECK(infos->ssi_signo == SIGURG && infos->ssi_code == sent && infos->ssi_pid == getpid());
    }
    FOR_CPU_MS(80) CHECK(read(descriptor, infos, sizeof infos) == -1);
}

static void *accept_it(void *tid) {
    change(SIG_UNBLOCK, SIGURG);
    *(_Atomic int *)tid = gettid();
    while (!is_over) usleep(1000);
    return NULL;
}

static void *wait_for_it(void *unused) {
    for (int number; !sigwait(&urgent, &number);) calls += number == SIGURG;
    return NULL;
}

CALLED void after_passing_it_on(void) {
    pthread_t thread;
    _Atomic int tid = 0;
    pthread_create(&thread, NULL, accept_it, &tid);
    while (!tid) usleep(1000);
    kill(getpid(), SIGURG);
    while (!calls) usleep(1000);
    CHECK(took(SI_USER) && taker == tid);
    is_over = 1;
    pthread_join(thread, NULL);

    pthread_create(&thread, NULL, wait_for_it, NULL);
    for (int round = 1; round <= 20; round++) {
        round % 2 ? kill(getpid(), SIGURG) : pthread_kill(thread, SIGURG);
        while (calls != round) usleep(1000);
    }
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    SPIN(80);
}

static void count(int number) { calls += number == SIGSTKFLT; }

static void sigstkflt_is_itself(void) {
    int status;
    if (!fork()) raise(SIGSTKFLT), _exit(0);
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSTKFLT);
    CHECK(signal(SIGSTKFLT, count) == SIG_DFL);
    change(SIG_BLOCK, SIGSTKFLT);
    raise(SIGSTKFLT);
    CHECK(!calls && is_pending(SIGSTKFLT) && !is_pending(SIGURG) && !is_blocked(SIGURG));
    change(SIG_UNBLOCK, SIGSTKFLT);
    CHECK(calls-- == 1);
}

int main(void) {
    urgent = only(SIGURG);
    sigfillset(&all_others);
    sigdelset(&all_others, SIGURG);
    sigaction(SIGURG, &(struct sigaction){.sa_sigaction = note, .sa_flags = SA_SIGINFO}, NULL);
    while_pending();
    out_of_band();
    sigstkflt_is_itself();
    change(SIG_BLOCK, SIGURG);
    by_waiting();
    after_signalfd();
    after_passing_it_on();
    raise(SIGURG);
    signal(SIGURG, SIG_IGN);
    CHECK(!is_pending(SIGURG));
    puts("done");
}
