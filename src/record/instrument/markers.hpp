// The first of two stages, while a routine still has the shape of its source. It leaves calls that mark the loops and
// the way of exceptions, and the second stage removes them all.
#pragma once

#include "record/instrument/choice.hpp"

namespace parscope {

// A DO CONCURRENT or FORALL is a `statement` that is compiled into several loops, each a `part_loop` with its number.
enum class Marks { nothing, loop, shared_loop, skipped_loop, part_loop, statement_start, statement_end, unwinding };

struct Marker {
    Marks what = Marks::nothing;
    size_t loop = 0;  // outer ones have lesser numbers
};

Marker marker_in(const gcall* call);
const Source& marked_loop(size_t number);

void register_markers(const char* plug_in);

// What is made from now on is the compiler's.
void stop_marking();

}  // namespace parscope
