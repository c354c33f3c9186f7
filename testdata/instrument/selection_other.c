// The second module of selection.c.
int other(int x) { return x * 2; }
