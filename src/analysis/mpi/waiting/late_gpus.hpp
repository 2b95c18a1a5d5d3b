// Finds the ranks that were late because they waited for their own GPUs, and for which kernel or transfer.
#pragma once

#include "analysis/mpi/waiting/waiting.hpp"

namespace parscope::analysis {

// Sets `on_gpu`.
void blame_gpus(const model::Code& code, std::vector<Wait>& waits);

// A kernel's name, or such as "copy (host to device)".
std::string work_name(const model::Series& work);

// CUDA's number for the GPU that a kernel or a transfer ran on.
int64_t ordinal_of(const model::Series& work);

}  // namespace parscope::analysis
