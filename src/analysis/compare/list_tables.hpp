// The tables of `parscope list`.
#pragma once

#include <array>

#include "analysis/compare/survey.hpp"
#include "analysis/table/meanings.hpp"

namespace parscope::compare {

inline constexpr std::array list_groupings = {"program", "user", "account", "node"};

// A row for each run, the newest first.
table::Table listed_runs(const Survey& survey);
extern const table::TableMeaning about_list;

// A row for each value of one of `list_groupings`, the one that wastes most first.
table::Table listed_by(const Survey& survey, const std::string& grouping);
extern const table::TableMeaning about_list_groups;

// One row, which also counts the runs that could not be read.
table::Table listed_in_all(const Survey& survey);

}  // namespace parscope::compare
