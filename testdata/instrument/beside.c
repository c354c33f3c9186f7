// A program and its libraries that each read a file beside themselves.
// -DINNER and -DOUTER build the libraries; the program needs only the outer one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void print_beside(const char *binary, const char *name) {
    char path[8192], text[64] = "missing\n";
    snprintf(path, sizeof path, "%s/%s", dirname(strdup(binary)), name);
    FILE *file = fopen(path, "r");
    if (file && !fgets(text, sizeof text, file))
        abort();
    printf("%s: %s", name, text);
}

#if defined(INNER)
volatile int sink;
#define TEN(x) x x x x x x x x x x
void inner_work(void) { TEN(TEN(TEN(sink++;))) }
#elif defined(OUTER)
void inner_work(void);
void outer_work(void) {
    static int anchor;
    Dl_info self;
    dladdr(&anchor, &self);
    print_beside(self.dli_fname, "plugin.txt");
    inner_work();
    inner_work();
}
#else
void outer_work(void);
int main(int count, char **arguments) {
    char self[4096] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        abort();
    print_beside(self, "data.txt");
    print_beside(self, "../share/table.txt");
    for (int i = 0; i < count; i++)
        puts(arguments[i]);
    outer_work();
    return count - 1;
}
#endif
