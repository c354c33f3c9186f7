// Makes random expressions and evaluates them by recursive descent.
//@ flags: -fno-inline -fno-optimize-sibling-calls
//@ calls: main > write_expression = 200
//@ calls: main > parse_sum = 200
//@ parents: parse_product = parse_sum
//@ parents: parse_number = parse_factor
#include <stdio.h>

char text[1 << 16], *cursor;
unsigned long state = 1;

unsigned random_below(unsigned bound) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % bound;
}

void emit(char character) { *cursor++ = character; }

void write_number(void) {
    for (int digits = 1 + random_below(4); digits > 0; digits--) emit('0' + random_below(10));
}

void write_expression(int depth) {
    if (depth == 0 || random_below(4) == 0) return write_number();
    int bracketed = random_below(2);
    if (bracketed) emit('(');
    write_expression(depth - 1);
    emit("+-*"[random_below(3)]);
    write_expression(depth - 1);
    if (bracketed) emit(')');
}

int take(char wanted) { return *cursor == wanted && cursor++; }

unsigned parse_number(void) {
    unsigned value = 0;
    while (*cursor >= '0' && *cursor <= '9') value = value * 10 + *cursor++ - '0';
    return value;
}

unsigned parse_sum(void);

unsigned parse_factor(void) {
    if (!take('(')) return parse_number();
    unsigned value = parse_sum();
    take(')');
    return value;
}

unsigned parse_product(void) {
    unsigned value = parse_factor();
    while (take('*')) value *= parse_factor();
    return value;
}

unsigned parse_sum(void) {
    for (unsigned value = parse_product();;) {
        if (take('+')) value += parse_product();
        else if (take('-')) value -= parse_product();
        else return value;
    }
}

int main(void) {
    for (int i = 0; i < 200; i++) {
        cursor = text;
        write_expression(5);
        emit('\0');
        cursor = text;
        printf("%u\n", parse_sum());
    }
}
