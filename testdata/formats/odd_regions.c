// Regions that overlap or never end, with names and values that would upset SQL.
#include <rocprofiler-systems/user.h>
#include <stdint.h>

int main(void) {
    uint64_t largest = UINT64_MAX;
    double residual = 1e-300;
    rocprofsys_annotation_t at_begin[] = {{"largest", ROCPROFSYS_U64, &largest}, {"o'clock", ROCPROFSYS_STRING, "?1, 'x'"}};
    rocprofsys_annotation_t at_end = {"residual", ROCPROFSYS_FLOAT64, &residual};
    rocprofsys_user_push_region("it's \"quoted\"); --");
    rocprofsys_user_push_annotated_region("007", at_begin, 2);
    rocprofsys_user_pop_region("it's \"quoted\"); --");
    rocprofsys_user_progress("tick");
    rocprofsys_user_pop_annotated_region("007", &at_end, 1);
    rocprofsys_user_push_region("caf\xe9");
    rocprofsys_user_pop_region("caf\xe9");
    rocprofsys_user_push_region("open");
}
