// The probes that `--without` can leave off, by the names that the user gives and a run keeps.
#pragma once

#include <cstdint>
#include <string_view>

namespace parscope::schema {

// clang-format off
enum class Probe : uint8_t {
    mpi, sampler, io, blocking, heap, math, openmp, regions, python, cuda, kokkos, petsc, caliper, itt, roctx, perfstubs
};
// clang-format on

// Arrays, which bring no relocations into the measured program.
struct ProbeDescription {
    Probe probe;
    char name[12];
    char measures[48];
};

inline constexpr ProbeDescription probes[] = {
    {Probe::mpi, "mpi", "MPI calls"},
    {Probe::sampler, "sampler", "samples of the call stack"},
    {Probe::io, "io", "file calls"},
    {Probe::blocking, "blocking", "time spent blocked or waiting for a CPU"},
    {Probe::heap, "heap", "blocks of memory"},
    {Probe::math, "math", "calls of BLAS, LAPACK and FFTW"},
    {Probe::openmp, "openmp", "parallel regions"},
    {Probe::regions, "regions", "annotations and instrumented code"},
    {Probe::python, "python", "Python's frames"},
    {Probe::cuda, "cuda", "work on GPUs"},
    {Probe::kokkos, "kokkos", "Kokkos's kernels, regions and labels"},
    {Probe::petsc, "petsc", "PETSc's events and stages"},
    {Probe::caliper, "caliper", "Caliper's regions"},
    {Probe::itt, "itt", "ITT's tasks"},
    {Probe::roctx, "roctx", "roctx's ranges"},
    {Probe::perfstubs, "perfstubs", "PerfStubs' timers"},
};

constexpr const ProbeDescription& describe(Probe probe) { return probes[static_cast<size_t>(probe)]; }

// `names` is a range of strings, such as a job's `without`.
constexpr bool is_among(Probe probe, const auto& names) {
    for (const auto& name : names)
        if (std::string_view(name) == describe(probe).name) return true;
    return false;
}

}  // namespace parscope::schema
