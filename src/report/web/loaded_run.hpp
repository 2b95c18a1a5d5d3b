// A run, or a part of one, as it was at one moment, with its analysis.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/selection/scope.hpp"

namespace parscope::web {

struct LoadedRun {
    LoadedRun(const format::Path& path, const analysis::Scope& scope)
        : run(narrowed(model::load_run(path, scope.range_to_load()), scope)), analysis(run) {}

    model::Run run;
    analysis::Analysis analysis;
};

}  // namespace parscope::web
