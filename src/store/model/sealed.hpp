// Files of results that lie in a run's folder. Each bears a seal, and is read only if it is whole and the seal is the
// one that is asked for.
#pragma once

#include "store/model/run.hpp"

namespace parscope::model {

// It changes when the run grows, is cut, gains names, or is read for another range, but not when it is copied.
std::string fingerprint_of(const Run& run);

// It changes whenever a log is written or replaced.
std::string file_times_of(const Run& run);

// At once or not at all. False, with `errno` set, on failure.
bool write_sealed(const format::Path& path, std::string_view seal, std::string_view content);

std::optional<std::string> read_sealed(const format::Path& path, std::string_view seal);

}  // namespace parscope::model
