// What CET would enforce, checked by the program since few machines enforce it: a function's address
// still holds `endbr64`, and a return address is that of the instruction after a call.
//@ build: {gcc,clang} -O2 {,-fno-pie -no-pie}
//@ flags: -fcf-protection=full -fno-optimize-sibling-calls
//@ disassembly: notrack jmp
//@ calls: main > choose = 8
//@ calls: choose > follows_a_call = 8
//@ stdout: ^endbr64 1, calls 8$
#include "../program.h"
#include <stdio.h>
#include <string.h>

static volatile int sink;

CALLED int follows_a_call(void) {
    const unsigned char *return_address = OPAQUE((const unsigned char *)__builtin_return_address(0));
    return return_address[-5] == 0xe8;
}

CALLED int choose(int n) {
    switch (n) {
    case 0: sink += 3; break;
    case 1: sink *= 5; break;
    case 2: sink ^= 7; break;
    case 3: sink -= 9; break;
    case 4: sink <<= 1; break;
    case 5: sink /= 3; break;
    }
    return follows_a_call();
}

int main(void) {
    int calls = 0;
    for (int n = 0; n < 8; n++) calls += choose(OPAQUE(n));
    printf("endbr64 %d, calls %d\n", memcmp(OPAQUE((const char *)choose), "\xf3\x0f\x1e\xfa", 4) == 0, calls);
}
