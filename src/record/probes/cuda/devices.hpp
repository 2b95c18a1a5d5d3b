// The devices that a process sees and opens, and the memory that it takes on them.
#pragma once

#include "record/probes/cuda/calls.hpp"

namespace parscope::cuda {

inline constexpr uint32_t max_devices = 64;

void describe_device(const Device& device);

// The first call opens it.
schema::InProcess<schema::GpuUse>* use_of(uint32_t device);

void note_allocation(uint64_t address, uint64_t bytes, uint32_t device, const void* owner);
void note_release(uint64_t address);
void note_end_of(const void* owner);

void forget_devices();

}  // namespace parscope::cuda
