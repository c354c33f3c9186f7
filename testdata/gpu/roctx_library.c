// A double of ROCTx's libraries, which only count when no tool listens. Its ids and results are
// odd ones, to show that they reach the program as they are. With -DSDK it has the newer functions.
#include <stdint.h>

static _Thread_local int depth;
static _Atomic uint64_t last_id = 1ull << 40;

void roctxMarkA(const char *message) {}
int roctxRangePushA(const char *message) { return depth++; }
int roctxRangePop(void) { return depth ? --depth : -1; }
uint64_t roctxRangeStartA(const char *message) { return ++last_id; }
void roctxRangeStop(uint64_t id) {}
#ifdef SDK
int roctxProfilerPause(uint64_t thread) { return 3; }
int roctxProfilerResume(uint64_t thread) { return 4; }
int roctxNameOsThread(const char *name) { return 5; }
#endif
