// What `parscope stacks` prints: any deadlock, where the ranks are, and their stacks, equal ones together.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

// What the collectors have said.
struct StackAnswers {
    // By node and process id. Those in different PID namespaces may share both, and are in the order of their logs.
    std::map<std::pair<std::string, int>, std::vector<format::ProcessStacks>> processes;
    std::vector<std::string> troubles;
};

// `is_full` adds the inside of MPI calls, and libraries' own threads.
std::string stacks_text(const analysis::Query& query, const StackAnswers& answers, bool is_full, table::Style style);

}  // namespace parscope::text
