// Known amounts of page faults, CPU time and I/O. It prints whether it may count events itself.
// With the argument "close", it puts a file of its own on every descriptor that it finds open.
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
enum { PAGE = 4096, DESCRIPTORS = 8192 };

APART void touch(long pages) {
  char *memory = mmap(0, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * PAGE, MADV_NOHUGEPAGE);
  for (long page = 0; page < pages; page++) ((volatile char *)memory)[page * PAGE] = 1;
}

APART void compute(void) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    for (volatile int step = 0; step < 100000; step++) {}
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((now.tv_sec - start.tv_sec) * 1e9 + (now.tv_nsec - start.tv_nsec) < 2e8);
}

APART void copy(void) {
  static char buffer[1000];
  int file = open("/dev/zero", O_RDWR);
  for (int round = 0; round < 3000; round++) {
    assert(read(file, buffer, 1000) == 1000);
    assert(write(file, buffer, 500) == 500);
  }
  close(file);
}

APART void *worker(void *computes) {
  touch(1000);
  if (computes) compute();
  return 0;
}

APART void in_a_thread(void *computes) {
  pthread_t thread;
  assert(pthread_create(&thread, 0, worker, computes) == 0);
  pthread_join(thread, 0);
}

APART void replace_descriptors(void) {
  static char was_open[DESCRIPTORS];
  for (int n = 3; n < DESCRIPTORS; n++) was_open[n] = close(n) == 0;
  int file = open("own", O_RDWR | O_CREAT | O_TRUNC, 0600);
  assert(file == 3 && ftruncate(file, 100) == 0);
  for (int n = 4; n < DESCRIPTORS; n++)
    if (was_open[n]) dup2(file, n);
  in_a_thread(0);
  touch(2000);
  compute();
  assert(lseek(file, 0, SEEK_CUR) == 0 && lseek(file, 0, SEEK_END) == 100);
  for (int n = 4; n < DESCRIPTORS; n++) assert(!was_open[n] || lseek(n, 0, SEEK_CUR) == 100);
}

APART void in_child(void) { touch(3000); }

int main(int count, char **arguments) {
  struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE, .size = PERF_ATTR_SIZE_VER0,
                                  .config = PERF_COUNT_SW_PAGE_FAULTS, .exclude_kernel = 1};
  int trial = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
  puts(trial < 0 ? "forbidden" : "allowed");
  fflush(stdout);
  close(trial);

  const char *mode = count > 1 ? arguments[1] : "";
  if (strcmp(mode, "close") == 0) {
    in_a_thread(0);
    replace_descriptors();
  } else if (strcmp(mode, "fork") == 0) {
    touch(5000);
    if (fork() == 0) in_child();
    else wait(0);
  } else if (strcmp(mode, "threads") == 0) {
    for (int thread = 0; thread < 20; thread++) in_a_thread(0);
  } else {
    touch(5000);
    in_a_thread("computes");
    copy();
    compute();
  }
}
