/* A library for a program that reads with `fread`. It gives it its own executable, again and again,
 * and as slowly as if that had to be decrypted. Each 512 KiB are one visit of the progress point. */
#include "speedup.h"

size_t fread(void *buffer, size_t size, size_t count, FILE *file) {
    enum { ITEM = 512 << 10 };
    static FILE *source;
    static size_t pending;
    if (file != stdin || is_over) return fread_unlocked(buffer, size, count, file);
    if (!source) source = fopen("/proc/self/exe", "r");
    for (size_t done = 0; done < count;) {
        done += fread_unlocked((char *)buffer + done * size, size, count - done, source);
        if (done < count) rewind(source);
    }
    target(12.0 * count * size / ITEM);
    for (pending += count * size; pending >= ITEM; pending -= ITEM) progress();
    return count;
}
