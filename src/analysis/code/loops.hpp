// The tables that come from machine code, and what they and the rules about it share.
#pragma once

#include "analysis/code/sampled.hpp"
#include "store/model/loops.hpp"

namespace parscope::analysis {

// The samples of one thread that have one stack.
struct SampledStack {
    std::vector<LocationId> frames;  // innermost first, without those that its path hides, such as the inside of MPI
    bool has_innermost = false;      // else they are all callers
    int64_t weight = 0;
    int64_t samples = 0;
    uint32_t loop = 0;  // one more that it is in, though none of its frames is
};

std::vector<SampledStack> by_stack(const Analysis& analysis, const std::vector<Sample>& samples);

// The same from `Profile::wall`, with wall time for the weights, in which MPI's calls have their measured times.
std::vector<SampledStack> wall_by_stack(const Analysis& analysis, const Process& process, uint32_t thread,
                                        std::vector<Sample> samples);

// What the CPUs of all the chosen ranks have.
struct CpuVectors {
    schema::InstructionSet set = schema::InstructionSet::untold;
    int bits = 0;  // of the widest; 0 if that is not known, as where SVE's length differs between nodes

    bool is_arm() const { return set >= schema::InstructionSet::neon; }
};
CpuVectors cpu_vectors(const Query& query);

// Such as "AVX2". Empty if it is untold.
std::string name_of(schema::InstructionSet set);

namespace tables {

// Values of the column `limit`.
inline constexpr const char* limited_by_memory = "probably memory";
inline constexpr const char* limited_by_arithmetic = "probably arithmetic";

Table loops(const Query& query);
Table builds(const Query& query);

// Why a table of machine code has no rows, if that is not for lack of samples.
void explain_undecoded(const Query& query, Table& table, const char* otherwise);

}  // namespace tables
}  // namespace parscope::analysis
