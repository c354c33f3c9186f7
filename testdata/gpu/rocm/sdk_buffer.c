// The double of the SDK: one buffer, which a thread of its own hands to the tool. See double.h.
#include <pthread.h>
#include <stdio.h>
#include <x86intrin.h>

#include "double.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static T(buffer_tracing_cb) callback;
static void *callback_data;
static char *bytes;
static size_t capacity, watermark, used, count;
static T(record_header) *headers, **pointers;
static bool is_due;
static long drop_every, shorten_every;
// The tool is told of all drops so far, each time.
static uint64_t offered, dropped, handed_over, record_cycles;
uint64_t launch_cycles, call_cycles;

static void *hand_over(void *unused) {
    for (struct timespec used = {0}; knob("DOUBLE_BUSY") && used.tv_nsec < 100000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!is_due) pthread_cond_wait(&changed, &lock);
        uint64_t before = __rdtsc();
        if (count) callback((T(context_id)){1}, (T(buffer_id)){1}, pointers, count, callback_data, dropped);
        record_cycles += __rdtsc() - before, handed_over += count;
        memset(bytes, 0xff, used);
        used = count = is_due = 0;
        pthread_cond_broadcast(&changed);
    }
    return 0;
}

static void flush(void) {
    is_due = true;
    pthread_cond_broadcast(&changed);
    while (is_due) pthread_cond_wait(&changed, &lock);
}

// A child of fork has the parent's records, and a new thread.
void restart_buffer(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER, changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (callback) start_thread(hand_over);
}

void put_record(int context, uint32_t kind, void *record, size_t size) {
    if (!contexts[context].is_active || !contexts[context].wants_record[kind]) return;
    pthread_mutex_lock(&lock);
    offered++;
    if (drop_every && offered % drop_every == 1) {
        dropped++;
    } else {
        while (used + size > capacity) flush();
        headers[count] = (T(record_header)){.category = ROCPROFILER_BUFFER_CATEGORY_TRACING, .kind = kind};
        headers[count].payload = memcpy(bytes + used, record, size);
        *(uint64_t *)headers[count].payload = shorten_every && offered % shorten_every == 0 ? 48 : size;
        pointers[count] = &headers[count];
        used += size, count++;
        if (used >= watermark) flush();
    }
    pthread_mutex_unlock(&lock);
}

void report_time(void) {
    if (!knob("DOUBLE_TIME")) return;
    uint64_t least = -1;
    for (int round = 0; round < 20; round++) {
        uint64_t before = __rdtsc();
        for (int pair = 0; pair < 5000; pair++) __asm__ volatile("rdtsc; rdtsc" ::: "rax", "rdx");
        uint64_t cycles = __rdtsc() - before;
        if (cycles < least) least = cycles;
    }
    printf("%lu %lu %lu %lu %f\n", handed_over, record_cycles, launch_cycles, call_cycles, least / 5000.0);
}

T(status) rocprofiler_create_buffer(T(context_id) context, size_t size, size_t mark, T(buffer_policy) policy,
                                    T(buffer_tracing_cb) function, void *data, T(buffer_id) *buffer) {
    T(status) status = policy == ROCPROFILER_BUFFER_POLICY_LOSSLESS ? may_configure("BUFFER") : ROCPROFILER_STATUS_ERROR;
    if (status) return status;
    capacity = size, watermark = mark, callback = function, callback_data = data, buffer->handle = 1;
    bytes = malloc(size), headers = malloc(size), pointers = malloc(size);
    drop_every = knob("DOUBLE_DROP"), shorten_every = knob("DOUBLE_SHORT");
    start_thread(hand_over);
    return status;
}

T(status) rocprofiler_flush_buffer(T(buffer_id) buffer) {
    // By then, the real one has destroyed its buffers.
    if (end_status > 0) abort();
    pthread_mutex_lock(&lock);
    // As if the records had gone to the other half of the real one's buffer.
    static unsigned flushes;
    if (!knob("DOUBLE_OTHER_HALF") || flushes++ % 2) flush();
    pthread_mutex_unlock(&lock);
    return ROCPROFILER_STATUS_SUCCESS;
}
