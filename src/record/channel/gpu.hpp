// What the probe `cuda` and the collector's readings have in common.
#pragma once

#include "record/channel/form.hpp"

namespace parscope::channel {

// A device that a process can see. `ordinal` is CUDA's number for it there.
#define FIGURES(X) X(level, ordinal) X(level, major) X(level, minor) X(level, memory) X(level, multiprocessors)
PARSCOPE_FORM(GpuFigures, "gpu", "model pci uuid", "", totals, FIGURES);
#undef FIGURES

// One that it has opened. `busy` counts overlapping kernels and transfers once.
// clang-format off
#define FIGURES(X)                                                                                     \
    X(level, ordinal) X(moment, opened) X(count, kernels) X(duration, kernel_time)                     \
    X(duration, transfer_time) X(duration, busy) X(level, live) X(level, peak)
// clang-format on
PARSCOPE_FORM(GpuUseFigures, "gpu-use", "", "", totals, FIGURES);
#undef FIGURES

// Whether a process's GPUs are measured, and from when. docs/gpu.md lists the states.
#define FIGURES(X) X(moment, since)
PARSCOPE_FORM(GpuStateFigures, "gpu-state", "state detail", "", totals, FIGURES);
#undef FIGURES

}  // namespace parscope::channel
