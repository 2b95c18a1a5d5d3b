#include <elf.h>

#include "record/loops/decode.hpp"

namespace parscope::loops {

// These also ask whether the kernel saves the registers.
OwnVectors own_vectors() {
    using schema::InstructionSet;
    if (!can_decode(EM_X86_64)) return {};
    if (__builtin_cpu_supports("avx512vl")) return {InstructionSet::avx512};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {InstructionSet::avx2};
    if (__builtin_cpu_supports("avx")) return {InstructionSet::avx};
    return {__builtin_cpu_supports("sse4.1") ? InstructionSet::sse4 : InstructionSet::sse2};
}

}  // namespace parscope::loops
