#include <sys/prctl.h>

#include "record/loops/decode.hpp"

namespace parscope::loops {

// A process gets its vector length at `exec`, so the collector has the one with which the program began.
OwnVectors own_vectors() {
    // The headers of Linux before 4.15 lack PR_SVE_GET_VL and PR_SVE_VL_LEN_MASK.
    constexpr int get_vector_length = 51;
    constexpr uint32_t bytes_mask = 0xffff;
    const int length = prctl(get_vector_length, 0, 0, 0, 0);
    if (length < 0) return {schema::InstructionSet::neon};
    return {schema::InstructionSet::sve, 8 * (length & bytes_mask)};
}

}  // namespace parscope::loops
