// Loops whose head is the function's first instruction, or within its first five bytes.
//@ build: default
//@ build: {gcc,clang} -Os -falign-functions=1
//@ [gcc -Os] disassembly: j[a-z]+ +[0-9a-f]+ <count_down>$
//@ [gcc -Os] disassembly: j[a-z]+ +[0-9a-f]+ <length\+0x[1-4]>$
//@ calls: main > count_down = 10
//@ calls: count_down = 10
//@ calls: main > length = 10
//@ calls: length = 10
#include "../program.h"
#include <stdio.h>

CALLED void count_down(volatile int *counter) {
    while (--*counter > 0) {}
}

CALLED long length(const volatile char *text) {
    long size = 0;
    while (text[size]) size++;
    return size;
}

int main(void) {
    for (int i = 0; i < 10; i++) {
        int counter = 100;
        count_down(&counter);
        printf("%d %ld\n", counter, length("some text to walk" + OPAQUE(i)));
    }
}
