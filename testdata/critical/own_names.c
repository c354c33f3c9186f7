// A library's own functions that are named like libc's keep their arguments and results.
//@ build: gcc -O1
//@ build: gcc -O1 -fno-plt
//@ flags: -fno-builtin -Wl,--no-as-needed
//@ library: libown.so -DLIBRARY
//@ env: ROCPROFSYS_CRITICAL_TRACE=1
//@ stdout: ^3 7 6$
int printf(const char *format, ...);
int pause(int ticks);
int wait(int first, int second);
double connect(double weight, int a, int b, int c, int d);

#ifdef LIBRARY
int pause(int ticks) { return ticks; }
int wait(int first, int second) { return first + second; }
double connect(double weight, int a, int b, int c, int d) { return weight * (a + b + c + d); }
#else
int main(void) { printf("%d %d %g\n", pause(3), wait(3, 4), connect(0.5, 1, 2, 4, 5)); }
#endif
