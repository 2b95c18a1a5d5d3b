// Random numbers that are the same whenever a run is read, as its results must be.
#pragma once

#include <cstdint>

namespace parscope::analysis {

class SeededRandom {
public:
    // From 0 up to 1.
    double draw() {
        state_ = state_ * 6364136223846793005 + 1442695040888963407;
        return static_cast<double>(state_ >> 11) * 0x1p-53;
    }

private:
    uint64_t state_ = 0;
};

}  // namespace parscope::analysis
