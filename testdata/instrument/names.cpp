// C++ names of every kind that is shown otherwise than its symbol.
namespace {
int hidden_away(int x) { return x; }
} // namespace

namespace optim {
struct Grid {
    Grid() {}
    double area(double scale, const char *) const { return scale; }
    int operator[](int index) { return index; }
};
template <typename T> T twice(T value) { return value + value; }
} // namespace optim

int main() {
    optim::Grid grid;
    return hidden_away(0) + grid[0] + optim::twice(0) + grid.area(0, "");
}
