// What the rules about the way that code was built have in common.
#pragma once

#include "analysis/rules.hpp"

namespace parscope::analysis::rules {

// For one row of all the chosen ranks.
Query as_a_whole(const Query& query);

// How much of the span some sampled seconds take, which are that share of all.
double wall_time_of(const Evidence& evidence, double sampled, double share);

// Whether it came with the system's packages, so that its user did not build it.
bool is_systems_file(const std::string& path);

std::string path_of_module(const model::Code& code, const std::string& module);

// A variable of the first rank's environment. Empty if it is not set.
std::string value_of_setting(const Evidence& evidence, std::string_view name);

}  // namespace parscope::analysis::rules
