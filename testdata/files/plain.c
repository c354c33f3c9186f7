// A program with nothing special in its code, for tests of the file around it.
#include "../program.h"
#include <stdio.h>

#ifdef GO
__attribute__((used, section(".go.buildinfo"))) char build_info[] = "\xff Go buildinf:";
#endif

// In a library, a relocation near the end of the data names this large symbol.
const char offsets[20000] = {0, 1};

CALLED int square(int n) { return n * OPAQUE(n) + offsets[OPAQUE(0)]; }

int main(int argc, char **argv) {
    if (argc > 1) {
        puts(argv[1]);
        fflush(stdout);
        getchar();
    }
    int sum = 0;
    for (int n = 1; n <= 3; n++) sum += square(n);
    printf("%d\n", sum);
}
