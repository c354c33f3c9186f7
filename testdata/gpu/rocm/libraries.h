// The functions of libraries.c. They have ROCm's names, with simpler types.
#include <stddef.h>
#include <stdint.h>

struct sizes { uint32_t x, y, z; };
// It runs for so long, with so many bytes of scratch memory, after so many have migrated to its GPU.
struct kernel { const char *name; uint64_t ns, scratch, migrated, id; };
struct communicator { int size, rank; };
enum { TO_DEVICE = 1, TO_HOST };
enum { INT_64 = 4, FLOAT_32 = 7, BFLOAT_16 = 9 };

#ifdef REAL_HEADERS
// The real headers declare the real names.
#define API(name) double_##name
#else
#define API(name) name
#endif
#define DECLARE(name, ...) int API(name)(__VA_ARGS__) __asm__(#name)
DECLARE(__hipRegisterFatBinary, const void *data);
DECLARE(hipSetDevice, int device);
DECLARE(hipMalloc, void **pointer, size_t bytes);
DECLARE(hipFree, void *pointer);
DECLARE(hipModuleGetFunction, void *function, void *module, const char *name);
DECLARE(hipMemcpy, void *to, const void *from, size_t bytes, int direction);
DECLARE(hipMemcpyAsync, void *to, const void *from, size_t bytes, int direction, void *stream);
DECLARE(hipLaunchKernel, struct kernel *, struct sizes blocks, struct sizes block, size_t shared, void *stream);
DECLARE(hipModuleLaunchKernel, struct kernel *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
        unsigned shared, void *stream, void **parameters, void **extra);
// Launches the kernel three times.
DECLARE(hipGraphLaunch, struct kernel *, void *stream);
DECLARE(hipStreamCreate, void **stream);
DECLARE(hipStreamSynchronize, void *stream);
DECLARE(hipStreamWaitEvent, void *stream, void *event);
DECLARE(hipEventRecord, void *event, void *stream);
DECLARE(hipEventSynchronize, void *event);
DECLARE(hipDeviceSynchronize, void);
DECLARE(roctxMarkA, const char *text);
DECLARE(roctxRangePushA, const char *text);
DECLARE(roctxRangePop, void);
uint64_t API(roctxRangeStartA)(const char *text) __asm__("roctxRangeStartA");
DECLARE(roctxRangeStop, uint64_t id);
DECLARE(roctxProfilerPause, uint64_t thread);
DECLARE(roctxProfilerResume, uint64_t thread);
// It fails if there is no such peer.
DECLARE(ncclSend, size_t count, int type, int peer, struct communicator *);
DECLARE(ncclAllGather, size_t count, int type, struct communicator *);
DECLARE(ncclBroadcast, size_t count, int type, int root, struct communicator *);
DECLARE(ncclCommCount, struct communicator *, int *count);
DECLARE(ncclCommUserRank, struct communicator *, int *rank);
DECLARE(rocDecDestroyDecoder, void *handle);
DECLARE(rocJpegDestroy, void *handle);
// As a program does that writes to a queue of HSA by itself.
void dispatch_without_hip(struct kernel *);
