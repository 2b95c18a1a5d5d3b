// Where the program asked for something of a GPU: the innermost frame of the recorded stack that is its own.
#pragma once

#include <map>

#include "store/model/run.hpp"

namespace parscope::analysis {

class GpuSites {
public:
    GpuSites(const model::Code& code, const model::Process& process);

    // For a call of CUDA, or for the kernel, transfer or memory that it asked for. Null if it is not known.
    const model::Place* of(const model::Series& series) const;

private:
    const model::Code& code_;
    std::map<const model::Series*, std::string> kernels_;  // by call: the name of one that it launched
};

}  // namespace parscope::analysis
