// The results of the analysis of waiting as bytes, for other processes and for the cache. What does not fit the run
// is unpacked as nothing.
#pragma once

#include "analysis/mpi/waiting/partition.hpp"

namespace parscope::analysis::cache {

std::string pack(const Partition::Round& round, const Run& run);
std::string pack(const Bounds& bounds, const Run& run);
std::string pack(const SliceResult& slice, const Run& run, const Profile& profile);
std::string pack(const Waiting& waiting, const Run& run);

std::optional<Partition::Round> unpack_round(std::string_view bytes, const Run& run);
std::optional<Bounds> unpack_bounds(std::string_view bytes, const Run& run);
std::optional<Waiting> unpack_waiting(std::string_view bytes, const Run& run);

// Its paths become those of `profile`.
std::optional<SliceResult> unpack_slice(std::string_view bytes, const Run& run, const Profile& profile, size_t threads,
                                        size_t intervals);

}  // namespace parscope::analysis::cache
