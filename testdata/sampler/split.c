// Spends 50%, 30% and 20% of a second of CPU time in three functions, the last mostly in the kernel.
#include <fcntl.h>
#include <unistd.h>

#include "spin.h"

CALLED void half(void) { SPIN(500); }

CALLED void three_tenths(void) { SPIN(300); }

CALLED void fifth(void) {
    static char zeros[1 << 20];
    int file = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(200) OPAQUE(read(file, zeros, sizeof zeros));
}

int main(int count, char **arguments) {
    half();
    if (count > 1 && setuid(getuid())) return 1;
    fifth();
    three_tenths();
}
