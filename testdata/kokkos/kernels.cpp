// Everything that Kokkos tells a tool.
#include <Kokkos_Core.hpp>
#include <cstdio>

extern "C" __attribute__((noinline)) double step(Kokkos::View<double *> values) {
    Kokkos::Profiling::pushRegion("step region");
    Kokkos::parallel_for("fill", 1000, [=](int i) { values(i) = i; });
    Kokkos::parallel_scan("prefix", 1000, [=](int i, double &sum, bool is_final) {
        sum += i;
        if (is_final) values(i) = sum;
    });
    double total = 0;
    Kokkos::parallel_reduce("a long sum", 1000, [=](int i, double &sum) { sum += values(i); }, total);
    Kokkos::Profiling::popRegion();
    return total;
}

int main(int count, char **arguments) {
    Kokkos::ScopeGuard kokkos(count, arguments);
    Kokkos::View<double *> values(Kokkos::ViewAllocateWithoutInitializing("values"), 1000);
    uint32_t section = 0;
    Kokkos::Profiling::createProfileSection("section", &section);
    Kokkos::Profiling::startSection(section);
    for (int i = 0; i < 3; i++) std::printf("%.0f\n", step(values));
    Kokkos::Profiling::stopSection(section);
    Kokkos::Profiling::markEvent("event");

    Kokkos::View<double *> copy(Kokkos::ViewAllocateWithoutInitializing("copy"), 1000);
    Kokkos::deep_copy(copy, values);
    // The serial back end of Kokkos 3.4 does not report its own.
    uint64_t fence = 0;
    Kokkos::Tools::beginFence("wait", 0, &fence);
    Kokkos::Tools::endFence(fence);
    std::printf("%.0f\n", copy(999));
}
