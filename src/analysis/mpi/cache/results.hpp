// The results of the analysis of waiting as bytes, for other processes and for the cache. What does not fit the run
// is unpacked as nothing.
#pragma once

#include "analysis/mpi/waiting/partition.hpp"

namespace parscope::analysis::stored {

// Names the layout of the bytes and the way in which the results are found. Change it with either.
inline constexpr const char* edition = "parscope " PARSCOPE_VERSION ", analysis 2";

struct Replayed {
    std::vector<Tally> tallies;
    Losses losses;
};

std::string pack(const Division::Pass& pass, const Run& run);
std::string pack(const Bounds& bounds, const Run& run);
std::string pack(const Replayed& replayed, const Run& run, const Profile& profile);
std::string pack(const Waiting& waiting, const Run& run);

std::optional<Division::Pass> unpack_pass(std::string_view bytes, const Run& run);
std::optional<Bounds> unpack_bounds(std::string_view bytes, const Run& run);
std::optional<Waiting> unpack_waiting(std::string_view bytes, const Run& run);

// Its paths become those of `profile`.
std::optional<Replayed> unpack_replayed(std::string_view bytes, const Run& run, const Profile& profile, size_t threads,
                                        size_t intervals);

}  // namespace parscope::analysis::stored
