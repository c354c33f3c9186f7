/* Loads the library that does its work, which is this file too, after its first progress point. */
#include <coz.h>

#include "endless.h"

#ifdef LIBRARY
void in_library(void) { WORK(); }
#else
int main(void) {
    COZ_PROGRESS_NAMED("start");
    void (*work)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW), "in_library");
    while (goes_on()) {
        work();
        COZ_PROGRESS_NAMED("round");
    }
}
#endif
