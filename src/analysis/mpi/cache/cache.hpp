// The file in a run's folder in which `parscope analyze` leaves the analysis of waiting.
#pragma once

#include "analysis/mpi/waiting/waiting.hpp"

namespace parscope::analysis::cache {

// Of the sources that decide what a cache holds. The build makes it.
extern const char source_hash[];

// A part of the run has a file of its own.
format::Path cache_of(const Run& run);

// Says which results these are: of which run as it now is, and by which build of parscope.
std::string seal_of(const Run& run);

// Nothing unless it is whole, and bears that seal.
std::optional<Waiting> read_cache(const Run& run);
bool has_cache(const Run& run);

// Throws on failure. `met_damage` says that some block could not be read.
void write_cache(const Run& run, const Waiting& waiting, bool met_damage);

}  // namespace parscope::analysis::cache
