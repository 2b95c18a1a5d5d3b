// The one screen that a job ends with: the answer first.
#pragma once

#include "analysis/analysis.hpp"
#include "report/text/screen.hpp"

namespace parscope::text {

// With the two tables that it begins with, and what is to be said whenever those are printed.
struct Summary {
    Screen screen;
    table::Table summary;
    table::Table findings;
    Screen caveat;
    std::string gaps;
};

Summary summary_of(const analysis::Query& query);
std::string summary_text(const analysis::Query& query, table::Style style);

// Parts of it: the job's state, its bars and its progress; and the first findings.
std::string head_lines(const analysis::Query& query, table::Style style);
std::string finding_lines(const analysis::Query& query, table::Style style);

// "Open MPI v4.1.4, package: ..." and "MPICH Version:\t4.0.2" become a name and a number.
std::string format_library(const std::string& version);

// What an analysis has left out, if anything, and how to get it.
Screen caveat_of(const analysis::Analysis& analysis, analysis::Basis basis);

}  // namespace parscope::text
