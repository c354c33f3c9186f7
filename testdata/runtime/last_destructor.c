// A library that only another library needs is finalised after the runtime, and calls the program.
#include "../program.h"
#include <stdio.h>

#if defined(INNER)
static void (*callback)(void);

void keep(void (*function)(void)) { callback = function; }
static __attribute__((destructor)) void call_back(void) { callback(); }
#elif defined(OUTER)
void keep(void (*function)(void));

void at_the_end(void (*function)(void)) { keep(function); }
#else
void at_the_end(void (*function)(void));

CALLED void goodbye(void) { puts("goodbye"); }

int main(void) { at_the_end(goodbye); }
#endif
