// The source of program/, and with -DLIBRARY of its library. Both are linked with -nostartfiles, so
// that they hold no code but this.
#define KEPT __attribute__((noipa))

#ifdef LIBRARY
KEPT int twice(int number) { return 2 * number; }
#else
#include <pthread.h>
#include <rocprofiler-systems/causal.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

__asm__(".globl _start\n.type _start, @function\n_start: .cfi_startproc\n .cfi_undefined rip\n"
        "xor %ebp, %ebp\n mov %rdx, %r9\n pop %rsi\n mov %rsp, %rdx\n"
        "and $-16, %rsp\n push %rax\n push %rsp\n xor %r8d, %r8d\n xor %ecx, %ecx\n"
        "lea main(%rip), %rdi\n call *__libc_start_main@GOTPCREL(%rip)\n hlt\n"
        ".cfi_endproc\n.size _start, . - _start");

int twice(int);
static jmp_buf back;
static int marks;

KEPT int leaf(int number) { return number + 1; }
KEPT int tail(int number) { return leaf(number); }
KEPT void escape(void) { longjmp(back, 1); }

KEPT void land(void) {
    if (!setjmp(back)) escape();
}

KEPT void *repeat(void *count) {
    long sum = 0;
    for (int i = 0; i < (long)count; i++) sum += twice(tail(i));
    return (void *)sum;
}

KEPT void spin(long count) {
    for (volatile long i = 0; i < count; i++) {}
}

KEPT int count_mark(const char *name) { return marks += !strcmp(name, "mark"), 0; }

KEPT void use_the_api(void) {
    int32_t small = -7;
    double real = 2.5;
    rocprofsys_annotation_t notes[] = {{"small", ROCPROFSYS_INT32, &small},
                                       {"real", ROCPROFSYS_FLOAT64, &real},
                                       {"text", ROCPROFSYS_STRING, "words"}};
    rocprofsys_user_push_annotated_region("phase", notes, 3);
    leaf(0);
    rocprofsys_user_stop_thread_trace();
    leaf(0);
    rocprofsys_user_start_thread_trace();
    rocprofsys_user_progress("mark");
    rocprofsys_user_pop_region("phase");
    rocprofsys_user_callbacks_t own = {.progress = count_mark}, former;
    rocprofsys_user_configure(ROCPROFSYS_USER_UNION_CONFIG, own, &former);
    rocprofsys_user_progress("mark");
    rocprofsys_user_configure(ROCPROFSYS_USER_REPLACE_CONFIG, former, NULL);
}

int main(int count, char **words) {
    const char *how = count > 1 ? words[1] : "";
    if (!strcmp(how, "spin")) {
        int rounds = count > 2 ? 20000 : 2000;
        for (int i = 0; i < rounds; i++) {
            spin(100000);
            ROCPROFSYS_CAUSAL_PROGRESS_NAMED("round")
        }
        return 0;
    }
    pthread_t thread;
    void *other;
    pthread_create(&thread, NULL, repeat, (void *)30);
    pthread_join(thread, &other);
    void *own = repeat((void *)(!strcmp(how, "kill") ? 2000L : 10L));
    land();
    use_the_api();
    if (!strcmp(how, "kill")) raise(SIGKILL);
    printf("%ld %ld %d\n", (long)other, (long)own, marks);
    return 0;
}
#endif
