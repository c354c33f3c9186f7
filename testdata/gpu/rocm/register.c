// The double of rocprofiler-register. Like that, it aborts if it finds a tool and no SDK.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, NO_TOOLS };

int rocprofiler_register_library_api_table(const char *name, uint32_t (*import)(void), uint32_t version,
                                           void **tables, uint64_t count, uint64_t *id) {
    static int (*set_table)(const char *, uint64_t, uint64_t, void **, uint64_t);
    const char *enabled = getenv("ROCPROFILER_REGISTER_ENABLED"), *named = getenv("ROCPROFILER_REGISTER_LIBRARY");
    if (enabled && !strcmp(enabled, "0")) return NO_TOOLS;
    if (!set_table && (named || getenv("ROCPROFILER_REGISTER_FORCE_LOAD") || dlsym(RTLD_DEFAULT, "rocprofiler_configure"))) {
        set_table = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
        void *sdk = set_table ? 0 : dlopen(named ? named : "librocprofiler-sdk.so", RTLD_GLOBAL | RTLD_LAZY);
        if (sdk) set_table = dlsym(sdk, "rocprofiler_set_api_table");
        if (!set_table) abort();
    }
    return set_table ? set_table(name, version, 0, tables, count) : NO_TOOLS;
}
