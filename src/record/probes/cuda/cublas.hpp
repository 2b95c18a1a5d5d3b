// Calls of cuBLAS. A call only notes its sizes; it is counted when its kernels have run, with their time.
#pragma once

#include "record/probes/cuda/calls.hpp"
#include "record/runtime/symbol_patching.hpp"

namespace parscope::cuda {

bool is_cublas(const runtime::LinkedObject& object);
bool is_counted_routine(std::string_view name);
std::optional<runtime::Trampoline> cublas_trampoline(const runtime::Import& import);

// A device has worked for that call. Never on two threads at once.
void add_to_operation(uint32_t number, Ticks start, Ticks end);

// False without memory.
bool begin_operations();
void forget_operations();
void take_over_operations(runtime::Thread& thread);

}  // namespace parscope::cuda
