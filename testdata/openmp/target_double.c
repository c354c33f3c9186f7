// As a library, it stands in for a run-time that reports target regions, which libomp 14 does not.
void offload(void);

#ifdef LIBRARY
#include <dlfcn.h>
#include <omp-tools.h>
#include <stddef.h>

static ompt_callback_t callbacks[64];
#define CALL(event, ...) ((ompt_callback_##event##_t)callbacks[ompt_callback_##event])(__VA_ARGS__)

static ompt_set_result_t set(ompt_callbacks_t event, ompt_callback_t callback) {
    callbacks[event] = callback;
    return ompt_set_always;
}

static ompt_interface_fn_t look_up(const char *name) { return (ompt_interface_fn_t)set; }

static void move(ompt_target_data_op_t what, int from, int to, size_t bytes) {
    ompt_id_t id;
    for (int end = ompt_scope_begin; end <= ompt_scope_end; end++)
        CALL(target_data_op_emi, end, NULL, NULL, &id, what, NULL, from, NULL, to, bytes, (void *)move + 1);
}

void offload(void) {
    ompt_start_tool_result_t *(*start)(unsigned, const char *) = dlsym(RTLD_DEFAULT, "ompt_start_tool");
    ompt_start_tool_result_t *tool = start ? start(202011, "a double") : NULL;
    if (!tool || !tool->initialize(look_up, 4, &tool->tool_data)) return;
    ompt_data_t target;
    ompt_id_t id;
    CALL(target_emi, ompt_target, ompt_scope_begin, 2, NULL, NULL, &target, __builtin_return_address(0));
    move(ompt_target_data_alloc, 4, 2, 800);
    move(ompt_target_data_transfer_to_device, 4, 2, 800);
    CALL(target_submit_emi, ompt_scope_beginend, &target, &id, 7);
    move(ompt_target_data_transfer_from_device, 2, 4, 80);
    move(ompt_target_data_delete, 2, -1, 0);
    CALL(target_emi, ompt_target, ompt_scope_end, 2, NULL, NULL, &target, NULL);
}
#else
int main(void) {
    offload(); // target
    return 0;
}
#endif
