// Finds the bytes that were appended to its file, in the three ways that real programs do.
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

static void show(FILE *self, long offset, int whence) {
    char text[8] = "";
    if (fseek(self, offset, whence) == 0 && fread(text, 7, 1, self) == 1) puts(text);
}

int main(int argc, char **argv) {
    FILE *self = fopen("/proc/self/exe", "r");
    Elf64_Ehdr header;
    if (argc != 2 || fread(&header, sizeof header, 1, self) != 1) return 1;
    show(self, atol(argv[1]), SEEK_SET);
    show(self, -7, SEEK_END);
    show(self, header.e_shoff + header.e_shnum * header.e_shentsize, SEEK_SET);
}
