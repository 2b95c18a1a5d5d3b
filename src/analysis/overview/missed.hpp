// The programs that a job started and that could not be measured, by reason and name.
#pragma once

#include <map>

#include "analysis/table/table.hpp"
#include "store/model/run.hpp"

namespace parscope::analysis::tables {

// Of a loss.
struct Explanation {
    std::string_view name;
    const char* what;
    const char* why;
    const char* remedy;
};

// Rows of the table `losses`. Their counts are taken out of `counts`, where they are named REASON:PROGRAM.
std::vector<table::Row> take_missed_programs(std::map<std::string, uint64_t, std::less<>>& counts);

// How many launchers ended well though no rank was seen while they ran.
uint64_t launches_without_ranks(const model::Run& run);

}  // namespace parscope::analysis::tables
