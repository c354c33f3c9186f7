// Makes two million calls between a first and a last one. With an argument, a child makes the last.
#include "../program.h"
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

CALLED void opening(void) { OPAQUE(0); }
CALLED void middle(void) { OPAQUE(0); }
CALLED void closing(void) { OPAQUE(0); }

int main(int count, char **arguments) {
    opening();
    for (int call = 0; call < 2000000; call++) middle();
    if (count > 1 && fork() > 0) return wait(NULL) > 0 ? 3 : 1;
    closing();
    puts("done");
    return 3;
}
