// Kernels, regions, sections and views of Kokkos. With `early` or `late` it has a tool of its own, which it sets before
// Kokkos starts or after.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

static int own_kernels = 0;

static void set_own_tool() {
    Kokkos::Tools::Experimental::set_begin_parallel_for_callback(
        [](const char*, uint32_t, uint64_t*) { own_kernels++; });
}

int main(int argc, char** argv) {
    const std::string when = argc == 2 ? argv[1] : "";
    if (when == "early") set_own_tool();
    Kokkos::initialize(argc, argv);
    if (when == "late") set_own_tool();
    double energy = 0;
    {
        Kokkos::View<double*> density("density", 1000000), copy("copy", 1000000);
        uint32_t section = 0;
        Kokkos::Profiling::createProfileSection("output", &section);
        for (int step = 0; step < 5; step++) {
            Kokkos::Profiling::pushRegion("timestep");
            Kokkos::View<double*> scratch("scratch", 100);
            Kokkos::parallel_for(
                "advect", 100, KOKKOS_LAMBDA(int i) { density(i) += scratch(i) + 1; });
            Kokkos::parallel_reduce(
                "energy", 100, KOKKOS_LAMBDA(int i, double& sum) { sum += density(i); }, energy);
            Kokkos::Profiling::popRegion();
        }
        Kokkos::Profiling::startSection(section);
        Kokkos::deep_copy(copy, density);
        Kokkos::Profiling::stopSection(section);
        Kokkos::Profiling::markEvent("done");
        Kokkos::Profiling::popRegion();
    }
    Kokkos::finalize();
    printf("%g %d %d %d\n", energy, own_kernels, !!getenv("KOKKOS_PROFILE_LIBRARY"), !!getenv("KOKKOS_TOOLS_LIBS"));
}
