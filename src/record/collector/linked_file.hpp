// What a process asks about the symbols of one of its programs or libraries.
#pragma once

#include <optional>
#include <vector>

#include "record/channel/proxy.hpp"

namespace parscope::collector {

// The range round `address` in which no symbol begins or ends. Nothing if the file is gone or rebuilt.
std::optional<channel::VariableBounds> variable_bounds(int pid, const channel::LinkedFile& file, uint64_t address);

// The list that record/channel/proxy.hpp describes. Empty if the file is gone or rebuilt.
std::vector<uint64_t> find_kokkos(int pid, const channel::LinkedFile& file);

}  // namespace parscope::collector
