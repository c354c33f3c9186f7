// One link of a chain of libraries: NAME returns VALUE, plus what the function NEXT returns. It
// needs no C library, so it builds for any processor.
#ifdef NEXT
int NEXT(void);
int NAME(void) { return VALUE + NEXT(); }
#else
int NAME(void) { return VALUE; }
#endif
