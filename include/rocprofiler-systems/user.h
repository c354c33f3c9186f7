/* The rocprof-sys user API. Link with -lrocprof-sys-user.
 *
 * Every function that returns an int returns a rocprofsys_user_error_t. In a program that is not
 * being profiled, those that record do nothing and return ROCPROFSYS_USER_ERROR_NO_BINDING. */
#ifndef ROCPROFSYS_USER_H_
#define ROCPROFSYS_USER_H_

#include "categories.h"
#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Record instrumented functions, or leave them out, on this thread and on threads that begin later.
 * Regions are recorded either way. */
int rocprofsys_user_start_trace(void);
int rocprofsys_user_stop_trace(void);

/* The same for this thread alone. */
int rocprofsys_user_start_thread_trace(void);
int rocprofsys_user_stop_thread_trace(void);

/* Begin a region, and end this thread's innermost region of that name. The name is copied. */
int rocprofsys_user_push_region(const char *name);
int rocprofsys_user_pop_region(const char *name);

/* The same, with `count` annotations for the region's slice. */
int rocprofsys_user_push_annotated_region(const char *name, rocprofsys_annotation_t *annotations,
                                          size_t count);
int rocprofsys_user_pop_annotated_region(const char *name, rocprofsys_annotation_t *annotations,
                                         size_t count);

/* Mark a named moment in the trace. */
int rocprofsys_user_progress(const char *name);
int rocprofsys_user_annotated_progress(const char *name, rocprofsys_annotation_t *annotations,
                                       size_t count);

/* Change what the functions above call. `former`, unless null, gets the callbacks until now. */
int rocprofsys_user_configure(rocprofsys_user_configure_mode_t mode,
                              rocprofsys_user_callbacks_t callbacks,
                              rocprofsys_user_callbacks_t *former);
int rocprofsys_user_get_callbacks(rocprofsys_user_callbacks_t *callbacks);

/* A few words for a return code. */
const char *rocprofsys_user_error_string(int code);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
