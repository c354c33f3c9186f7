/* Is not rewritten, and drives the runtime itself. */
#include <rocprofiler-systems/categories.h>
#include <stdbool.h>

void rocprofsys_set_env(const char *, const char *);
void rocprofsys_set_mpi(bool, bool);
void rocprofsys_init(const char *, bool, const char *);
void rocprofsys_finalize(void);
void rocprofsys_push_trace(const char *);
void omnitrace_pop_trace(const char *);
int rocprofsys_push_region(const char *);
int rocprofsys_push_category_region(rocprofsys_category_t, const char *, rocprofsys_annotation_t *, size_t);
int rocprofsys_pop_category_region(rocprofsys_category_t, const char *, rocprofsys_annotation_t *, size_t);

int main(void) {
    rocprofsys_set_env("ROCPROFSYS_OUTPUT_PATH", "chosen");
    rocprofsys_set_mpi(false, false);
    rocprofsys_init("trace", false, "/bin/root");
    rocprofsys_set_env("ROCPROFSYS_TRACE", "off");

    rocprofsys_push_trace("function");
    rocprofsys_push_category_region(ROCPROFSYS_CATEGORY_OVERFLOW_SAMPLING, "last", NULL, 0);
    rocprofsys_pop_category_region(ROCPROFSYS_CATEGORY_OVERFLOW_SAMPLING, "last", NULL, 0);
    omnitrace_pop_trace("function");
    bool refuses = rocprofsys_push_region(NULL) && rocprofsys_push_category_region((rocprofsys_category_t)63, "bad", NULL, 0);

    rocprofsys_finalize();
    rocprofsys_push_region("too late");
    return !refuses;
}
