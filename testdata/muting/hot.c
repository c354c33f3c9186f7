// Functions that are hot and tiny, beside others that are not. The argument names the scene.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))

enum { ROUNDS = 1000, CALLS_A_ROUND = 3000, THREADS = 4 };

static __thread volatile long sink;

INLINE long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

INLINE int count_threads(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

FUNCTION void tiny(void) {
    for (int i = 0; i < 2 + (sink < 0); i++) sink++;
}

FUNCTION void slow(void) {
    for (long end = now_ns() + 20000; now_ns() < end;) {}
}

// Tiny on average, but often open with a slow callee at the moment when it is muted.
FUNCTION void mostly_tiny(int call) {
    tiny();
    if (call == 0) slow();
}

FUNCTION void *rounds(void *count) {
    for (long round = 0; round < (long)count; round++) {
        for (int call = 0; call < CALLS_A_ROUND; call++) mostly_tiny(call);
        slow();
    }
    return NULL;
}

// Each call spans hundreds of others, but the function as a whole takes nanoseconds a call.
FUNCTION void deep(int depth) {
    if (depth > 0) deep(depth - 1);
    sink++;
}

// All of its calls lie inside one that is still open.
FUNCTION void slow_tree(int calls) {
    for (int call = 0; call < calls; call++) slow_tree(0);
    for (long end = now_ns() + 20000; now_ns() < end;) {}
    for (int call = 0; call < 1000; call++) tiny();
}

FUNCTION void after_the_recheck(void) {
    for (int call = 0; call < 10; call++) mostly_tiny(0);
}

FUNCTION void busy_at_first(int is_slow) {
    if (is_slow) slow();
}

// On a thread of its own, so that the burst lies in one buffer.
FUNCTION void *burst(void *unused) {
    for (int call = 0; call < 300; call++) busy_at_first(0);
    for (int call = 0; call < 5 * ROUNDS; call++) slow();
    for (int call = 0; call < 500; call++) busy_at_first(1);
    return NULL;
}

FUNCTION void use_plugin(void) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    ((void *(*)(void *))dlsym(plugin, "rounds"))((void *)ROUNDS);
    dlclose(plugin);
}

int main(int argc, char **argv) {
    const char *scene = argc > 1 ? argv[1] : "";
    if (!strcmp(scene, "short")) {
        rounds((void *)10);
    } else if (!strcmp(scene, "threads")) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, rounds, (void *)ROUNDS);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    } else if (!strcmp(scene, "recursion")) {
        for (int round = 0; round < ROUNDS; round++) deep(3000);
        slow_tree(20 * ROUNDS);
    } else if (!strcmp(scene, "plugin")) {
        use_plugin();
        use_plugin();
    } else {
        rounds((void *)ROUNDS);
    }

    if (!strcmp(scene, "fork") && fork() != 0) {
        wait(NULL);
    } else if (!strcmp(scene, "fork") || !strcmp(scene, "recheck")) {
        slow();
        while (count_threads() > 1) usleep(1000);
        after_the_recheck();
    } else if (!strcmp(scene, "burst")) {
        pthread_t thread;
        pthread_create(&thread, NULL, burst, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(scene, "kill")) {
        raise(SIGKILL);
    } else if (!strcmp(scene, "privileges")) {
        // Neither call changes anything, and it does not matter if the system refuses them.
        printf("threads: %d", count_threads());
        sink = setuid(getuid());
        printf(" %d,", count_threads());
        rounds((void *)ROUNDS);
        printf(" %d", count_threads());
        sink = unshare(0);
        printf(" %d\n", count_threads());
    } else if (!strcmp(scene, "count_threads")) {
        printf("libc sees one thread: %d, threads: %d\n", __libc_single_threaded, count_threads());
    }
    return 0;
}
