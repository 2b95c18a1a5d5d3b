// The pages of `compare`, `sweep` and `list`. Each is one file: the front end, with a few sentences and tables.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/survey.hpp"
#include "analysis/compare/sweep.hpp"

namespace parscope::web {

void write_comparison(const format::Path& path, const compare::Comparison& comparison);
void write_sweep(const format::Path& path, const compare::Sweep& sweep, const compare::Verdict& verdict);
void write_list(const format::Path& path, const std::string& folder, const compare::Survey& survey);

}  // namespace parscope::web
