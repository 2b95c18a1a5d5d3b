// A sweep's tables, and its verdict in words for the screen and the page.
#pragma once

#include "analysis/compare/sweep.hpp"
#include "analysis/table/meanings.hpp"

namespace parscope::compare {

// A row for each trial, in their order.
table::Table sweep_table(const Sweep& sweep, const Verdict& verdict);
extern const table::TableMeaning about_sweep;

// The shares of each trial's time, by its median run.
table::Table sweep_breakdown(const Sweep& sweep);

// The processor, the MPI and the like: what a proposal has to name.
table::Table sweep_setting(const Sweep& sweep);

struct SweepAdvice {
    std::string heading;
    std::string why;
    std::string line;
};

// The fastest and the advised trial, or one that is both. None if no trial can be compared.
std::vector<SweepAdvice> advice_of(const Sweep& sweep, const Verdict& verdict);

// How the figures were got.
std::string method_of(const Sweep& sweep, const Verdict& verdict);

// What failed, what is in doubt, and what holds the fastest back.
std::vector<std::string> remarks_on(const Sweep& sweep, const Verdict& verdict);

}  // namespace parscope::compare
