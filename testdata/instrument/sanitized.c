// A program to build with a sanitizer.
#include <stdio.h>

static int twice(int n) { return 2 * n; }

int main(int count, char **words) { printf("%d %s\n", twice(count), words[0]); }
