// Makes two million calls between a first and a last one.
#include "../program.h"
#include <stdio.h>

CALLED void opening(void) { OPAQUE(0); }
CALLED void middle(void) { OPAQUE(0); }
CALLED void closing(void) { OPAQUE(0); }

int main(void) {
    opening();
    for (int call = 0; call < 2000000; call++) middle();
    closing();
    puts("done");
    return 3;
}
