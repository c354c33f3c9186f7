// C++ functions are named as in the source, without parameters. A virtual call through a second base
// passes a thunk, which must not count as a second call of the method.
//@ build: g++ -O2 -g
//@ build: g++ -O0 -fno-pie -no-pie
//@ build: clang++ -O2
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > geometry::Square::Square = 1
//@ calls: geometry::Square::area = 10
//@ calls: geometry::Square::print = 10
//@ calls: main > geometry::Square::operator+= = 10
//@ calls: main > (anonymous namespace)::hidden = 10
//@ calls: main > twice<int> = 10
//@ calls: main > twice<long> = 10
//@ calls: main > overloaded = 20
#include "../program.h"
#include <cstdio>

namespace geometry {
struct Shape {
    virtual long area() const = 0;
};
struct Printable {
    virtual void print() const = 0;
};
struct Square : Shape, Printable {
    long side;
    CALLED explicit Square(long length) : side(OPAQUE(length)) {}
    CALLED long area() const override { return OPAQUE(side) * side; }
    CALLED void print() const override { std::printf("side %ld\n", side); }
    CALLED void operator+=(long more) { side += OPAQUE(more); }
};
} // namespace geometry

namespace {
CALLED int hidden(int n) { return OPAQUE(n) + 1; }
} // namespace

template <typename Number> CALLED Number twice(Number n) { return OPAQUE(n) * 2; }
CALLED long overloaded(int n) { return OPAQUE(n) - 1; }
CALLED long overloaded(long n) { return OPAQUE(n) - 2; }

int main() {
    geometry::Square square(2);
    for (int i = 0; i < 10; i++) {
        square += twice(hidden(i)) + twice(overloaded(i) + overloaded(long{i}));
        OPAQUE(static_cast<geometry::Printable *>(&square))->print();
        std::printf("area %ld\n", OPAQUE(static_cast<geometry::Shape *>(&square))->area());
    }
}
