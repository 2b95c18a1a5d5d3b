// The resolver of an `ifunc` runs while the program is being loaded, before its threads have variables of their own.
#pragma once

#include "record/instrument/gcc.hpp"

namespace parscope {

// Whether a function is an alias that calls what a resolver chooses.
bool is_resolved(cgraph_node& node);

bool is_resolver(tree function);

// The resolvers, and all that they call in this file.
std::set<tree> routines_that_may_run_early();

}  // namespace parscope
