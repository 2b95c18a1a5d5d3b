// What a program says beside beginning and ending regions. All but `forget_notes` is for a thread that has `Entered`.
#pragma once

#include <array>

#include "record/probes/regions/tree.hpp"

namespace parscope::regions {

// The innermost calls outside parscope. The first few may be in the Fortran module, or in NVTX's inline functions.
using Callers = std::array<channel::CodeAddress, 4>;
Callers called_from();

// All but the first, which is the series' own place.
void add_callers(runtime::RecordId series, const Callers& callers);

void mark(Tree& tree, Text text);

// `property` is colour, link or role.
void describe(Text region, Text property, Text value);

using Colour = std::array<char, 32>;  // it ends in a zero
Colour colour_of(Text region);

void set_parameter(Text name, Text value, Text usual);
void report_progress(Text name, double done, double total);

// Without a file, the stack tells the place.
[[gnu::cold]] void warn_unbalanced(Text call, Text name, const char* file = nullptr, int line = 0);
[[gnu::cold]] void warn_left_open(runtime::RecordId region);

// In a forked child.
void forget_notes();

}  // namespace parscope::regions
