// Which probes the user has left off with `--without`.
#pragma once

#include "schema/probes.hpp"

namespace parscope::runtime {

// It may be asked before any constructor, once libc has the environment. Not for a hot path.
bool is_left_off(schema::Probe probe);

}  // namespace parscope::runtime
