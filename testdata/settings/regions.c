/* Uses regions, annotations and callbacks, and prints what the first call returned. */
#include <rocprofiler-systems/causal.h>
#include <rocprofiler-systems/user.h>
#include <stdio.h>

__attribute__((noinline)) void work(void) { __asm__ volatile(""); }

static rocprofsys_user_callbacks_t original;

static int push_renamed(const char *name) {
    (void)name;
    return original.push_region ? original.push_region("renamed") : 0;
}

int main(int argc, char **argv) {
    (void)argv;
    printf("%d\n", rocprofsys_user_push_region("outer"));
    for (int i = 0; i < 3; i++) {
        char name[] = "step";
        rocprofsys_user_push_region(name);
        name[0] = 'x';
        work();
        ROCPROFSYS_CAUSAL_PROGRESS_NAMED("tick")
        rocprofsys_user_pop_region("step");
    }

    int16_t small = -3;
    uint32_t large = 4000000000u;
    float half = 0.5f;
    double residual = 0.25;
    char text[] = "longer than \"one\" slot";
    rocprofsys_annotation_t at_begin[] = {{"small", ROCPROFSYS_I16, &small}, {"large", ROCPROFSYS_U32, &large},
                                          {"half", ROCPROFSYS_FP32, &half},  {"text", ROCPROFSYS_STRING, text},
                                          {"unset", ROCPROFSYS_I64, NULL},   {NULL, ROCPROFSYS_I16, &small}};
    rocprofsys_annotation_t at_end = {"residual", ROCPROFSYS_FLOAT64, &residual};
    rocprofsys_user_push_annotated_region("solve", at_begin, 6);
    rocprofsys_user_pop_annotated_region("solve", &at_end, 1);

    rocprofsys_user_callbacks_t mine = ROCPROFSYS_USER_CALLBACKS_INIT;
    mine.push_region = push_renamed;
    rocprofsys_user_configure(ROCPROFSYS_USER_UNION_CONFIG, mine, &original);
    rocprofsys_user_push_region("lost");
    rocprofsys_user_pop_region("renamed");
    rocprofsys_user_configure(ROCPROFSYS_USER_REPLACE_CONFIG, original, NULL);

    rocprofsys_user_pop_region("outer");
    if (argc > 1) {
        rocprofsys_user_pop_region("never pushed");
        rocprofsys_user_push_region("never popped");
    }
    return 0;
}
