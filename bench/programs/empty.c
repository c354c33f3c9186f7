// Does nothing: what is left to measure is start and exit.
int main(void) { return 0; }
