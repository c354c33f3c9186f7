// Garbage collectors and crash reporters read their own program headers and dynamic section. lld
// leaves no spare dynamic entries, so there the section moves, away from the address of _DYNAMIC.
//@ build: gcc -O1 -fuse-ld={bfd,lld} {-pie,-no-pie}
//@ calls: main > read_dynamic = 2
//@ stdout: ^(debugger 1, needs libc.so.6\n){2}loader /
#include "../program.h"
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

CALLED void read_dynamic(const Elf64_Dyn *entry) {
    const struct r_debug *debugger = NULL;
    const char *strings = NULL;
    size_t first_needed = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_DEBUG) debugger = (void *)entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRTAB) strings = (void *)entry->d_un.d_ptr;
        if (entry->d_tag == DT_NEEDED && !first_needed) first_needed = entry->d_un.d_val;
    }
    printf("debugger %d, needs %s\n", debugger->r_version, strings + first_needed);
}

static char *find(unsigned type) {
    Elf64_Phdr *headers = (void *)getauxval(AT_PHDR);
    char *bias = (char *)headers - headers[0].p_vaddr; // PT_PHDR comes first.
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++)
        if (headers[i].p_type == type) return bias + headers[i].p_vaddr;
    return NULL;
}

int main(void) {
    read_dynamic(_DYNAMIC);
    read_dynamic((void *)find(PT_DYNAMIC));
    printf("loader %s\n", find(PT_INTERP));
}
