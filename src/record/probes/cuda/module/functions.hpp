// The functions of CUDA's runtime and driver that are followed. They are chosen by the names that CUPTI gives, so that
// those of a later version are found too.
#pragma once

#include "record/probes/cuda/module/cupti.hpp"

namespace parscope::cuda {

// What it does to device memory, and so how its parameters are read.
enum class Effect : uint8_t { none, allocate, allocate_in_pool, allocate_rows, allocate_box, create, release, reset };

struct Followed {
    Function function;
    Effect effect;
};

// Enables their callbacks. Returns how many there are.
size_t follow_functions();

// Null for any other.
const Followed* followed(CUpti_CallbackDomain domain, CUpti_CallbackId id);

// As the call is entered, since another thread may have the address before it returns.
void note_release(const CUpti_CallbackData& call);

// As it returns. False if it has allocated nothing.
bool note_allocation(Effect effect, const CUpti_CallbackData& call);

}  // namespace parscope::cuda
