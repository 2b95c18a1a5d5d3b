// What the timeline and the exports call the spans of a series.
#pragma once

#include "analysis/regions/hierarchy.hpp"

namespace parscope::analysis {

struct SpanName {
    std::string name;  // empty for spans that are left out
    std::string colour;
    SourcePlace place;  // of a region
    std::string path;   // of a file
};

SpanName span_name(const Run& run, const Hierarchy& hierarchy, const model::Series& series, uint32_t kind);

}  // namespace parscope::analysis
