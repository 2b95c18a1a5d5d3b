// The loops of a run's hot functions, numbered once for all its nodes. Number 0 is none.
#pragma once

#include <functional>

#include "store/model/run.hpp"

namespace parscope::model {

// One loop in machine code. A compiler may make several of one in the source.
struct Loop {
    format::Loop code;  // its parent is among the run's loops
    uint32_t binary = 0;
    FunctionId holder = 0;  // whose machine code it is
    std::string function;   // which has it in the source, and may have been inlined
    std::string file;
    uint32_t line = 0;
};

// What the machine code says of a location.
struct Decoding {
    bool is_known = false;
    bool follows_load = false;
    bool is_unoptimised = false;  // these two are of its function
    schema::InstructionSet instruction_set = schema::InstructionSet::untold;
    uint32_t loop = 0;          // the innermost
    uint32_t calling_loop = 0;  // if its function is in no sample: the only hot one that calls that
};

struct Loops {
    std::vector<Loop> all{1};
    std::vector<Decoding> locations;
};

struct LocationWeights {
    std::vector<int64_t> self;  // these two are by location
    std::vector<int64_t> total;
    int64_t all = 0;
};

// Those that the collectors have stored. If some have not, it asks `weigh` what is hot, and decodes that from those
// binaries that are here as they were.
Loops loops_of(const Run& run, const std::function<LocationWeights()>& weigh);

}  // namespace parscope::model
