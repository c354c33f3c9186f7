// Work for a C++ compiler: the standard containers and algorithms, instantiated for ROUNDS types.
#include <algorithm>
#include <map>
#include <utility>
#include <vector>

template <int Kind> struct Item {
    long key;
    char payload[Kind + 1];
    bool operator<(const Item &other) const { return key % (Kind + 2) < other.key % (Kind + 2); }
};

template <int Kind> long exercise(long size) {
    std::vector<Item<Kind>> items;
    std::map<Item<Kind>, long> counts;
    for (long key = 0; key < size; key++) items.push_back({key * key, {}});
    std::sort(items.begin(), items.end());
    for (const auto &item : items) counts[item]++;
    return counts.begin()->second;
}

template <int... Kinds> long exercise_all(long size, std::integer_sequence<int, Kinds...>) {
    return (exercise<Kinds>(size) + ...);
}

long run(long size) { return exercise_all(size, std::make_integer_sequence<int, ROUNDS>()); }
