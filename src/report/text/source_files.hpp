// The source files that a run names, as far as they can be found on this machine.
#pragma once

#include "store/model/run.hpp"

namespace parscope::text {

struct Source {
    std::vector<std::string> lines;  // printable; none if the file cannot be read
    bool is_newer = false;           // than the run, so that its lines may have moved
};

Source read_source(const model::Run& run, const std::string& file);

}  // namespace parscope::text
