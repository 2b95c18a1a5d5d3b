// Where a variable of a program or library begins and ends, for a process that sends from it.
#pragma once

#include <optional>

#include "record/channel/proxy.hpp"

namespace parscope::collector {

// The range round `address` in which no symbol begins or ends. Nothing if the file is gone or rebuilt.
std::optional<channel::VariableBounds> variable_bounds(int pid, const channel::LinkedFile& file, uint64_t address);

}  // namespace parscope::collector
