// An OMPT tool that prints a line for each parallel region.
#include <omp-tools.h>
#include <stdio.h>

static void begin(void) { puts("the other tool saw a region"); }

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *data) {
    ((ompt_set_callback_t)look_up("ompt_set_callback"))(ompt_callback_parallel_begin, begin);
    return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *run_time) {
    static ompt_start_tool_result_t tool = {initialize, finalize};
    return &tool;
}
