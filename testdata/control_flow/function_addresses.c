// A function has one address, whether the original's data, a clone or the loader gives it.
//@ build: {gcc,clang} -O2 {,-fno-pie -no-pie}
//@ flags: -rdynamic -fno-optimize-sibling-calls
//@ calls: main > target = 3
//@ stdout: ^1 1 target$
#define _GNU_SOURCE
#include "../program.h"
#include <dlfcn.h>
#include <stdio.h>

typedef int function(int);

CALLED int target(int n) { return OPAQUE(n) + 1; }
CALLED function *from_code(void) { return OPAQUE(&target); }
function *volatile from_data = target;

int main(void) {
    function *from_loader = (function *)dlsym(RTLD_DEFAULT, "target");
    Dl_info symbol;
    dladdr(from_code(), &symbol);
    printf("%d %d %s\n", from_code() == from_data, from_code() == from_loader, symbol.dli_sname);
    return from_code()(from_data(from_loader(-3)));
}
