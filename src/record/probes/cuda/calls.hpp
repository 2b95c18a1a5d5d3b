// The host's calls of CUDA: their sites, their time, and which call each correlation id belongs to.
#pragma once

#include "record/probes/cuda/recorder.hpp"
#include "record/runtime/call_stack.hpp"
#include "record/runtime/thread.hpp"
#include "schema/code.hpp"
#include "schema/gpu.hpp"

namespace parscope::cuda {

using runtime::RecordId;

using MathMetrics = schema::InProcess<schema::Math>;

// A thread's own.
struct Caller {
    runtime::Series<schema::GpuCall> call;  // in progress, if it has an id
    Ticks entered = 0;
    CallKind kind{};
    uint32_t operation = 0;  // the number of the cuBLAS call in progress, or 0
    runtime::Retracer retracer;
    runtime::FlatMap<runtime::Series<schema::GpuCall>> sites;  // by a hash of the function and the stack
    runtime::FlatMap<MathMetrics*> operations;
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
