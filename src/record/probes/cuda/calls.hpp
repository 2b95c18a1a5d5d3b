// The host's calls of CUDA: their sites, their time, and which call each correlation id belongs to.
#pragma once

#include "record/probes/cuda/recorder.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/frame_shape.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/thread.hpp"

namespace parscope::cuda {

using runtime::RecordId;

// Its place is the innermost frame outside NVIDIA's shared libraries, and its parent is that one's caller.
#define FIGURES(X) X(count, calls) X(duration, time) X(moment, first) X(moment, since)
PARSCOPE_FORM(CallFigures, "gpu-call", "function kind", "call", totals, FIGURES);
#undef FIGURES

struct KnownFrame {
    runtime::FrameShape shape;
    bool is_known;
    bool is_nvidias;
};

struct OperationFigures;

// A thread's own.
struct Caller {
    runtime::Entry<CallFigures> call;  // in progress, if it has an id
    Ticks entered = 0;
    bool is_launch = false;
    uint32_t operation = 0;  // the number of the cuBLAS call in progress, or 0
    uint32_t unloads = 0;
    runtime::FlatMap<KnownFrame> frames;                  // by return address
    runtime::FlatMap<runtime::Entry<CallFigures>> sites;  // by a hash of the function and the stack
    runtime::FlatMap<OperationFigures*> operations;
};

struct Origin {
    RecordId site = 0;
    uint32_t operation = 0;
};

// Null while the module is not attached, or the thread is not measured.
Caller* present_caller();

// False without memory.
bool begin_calls();
void forget_calls();
void take_over_calls(runtime::Thread& thread);

void enter_call(const Function& function, uint32_t correlation);
void join_call(uint32_t correlation);
void leave_call();

// Empty if the call is unknown, or too long ago.
Origin origin_of(uint32_t correlation);

}  // namespace parscope::cuda
