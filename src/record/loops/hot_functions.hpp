// Chooses the functions whose machine code is worth decoding, and describes them. A collector does that as its job
// ends, and a reader for a job that still runs or was killed.
#pragma once

#include "record/loops/describe.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::loops {

// The samples that were at a location, and those that were there or in what it calls.
struct Weight {
    int64_t self = 0;
    int64_t total = 0;
};

struct Weighed {
    Sampled place;
    uint32_t binary = 0;
    symbols::Names* names = nullptr;  // that binary's
    Weight weight;
};

// Where a loop is in the source.
struct LoopPlace {
    uint64_t address = 0;
    std::vector<symbols::Frame> frames;
};

struct HotFunction {
    uint32_t binary = 0;
    format::DecodedFunction decoded;  // its loops have no locations yet
    std::vector<LoopPlace> places;    // one for each loop
};

// Locations without samples, such as those of calls that block, are placed in their loops too. The hottest comes first,
// up to an amount of code that takes less than 0.1 s. `all` is the weight of all samples, and `sve_bits` as in
// `Processor`.
std::vector<HotFunction> decode_hot_functions(std::span<const Weighed> locations, int64_t all, uint32_t sve_bits);

}  // namespace parscope::loops
