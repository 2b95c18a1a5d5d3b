// The environment that makes every process of a job measure itself.
#pragma once

#include "record/launch/installation.hpp"
#include "store/format/folder.hpp"

namespace parscope::launch {

// Set in a run that the user has not asked for, and which therefore gives way to one of their own.
inline constexpr const char* unasked_variable = "PARSCOPE_UNASKED";

// The names of the variables that `parscope sweep` has set for a trial, with spaces between them.
inline constexpr const char* swept_variable = "PARSCOPE_SWEPT";

struct Setting {
    enum class Way {
        replace,    // an empty value removes the variable
        put_first,  // in the user's list, whose items colons separate
        unless_set,
    };

    std::string name;
    std::string value;
    Way way = Way::replace;
    bool is_for_program = false;  // which is to see it, even where its launcher would have dropped it

    // What the variable is to be, where it was `earlier`.
    std::string after(const std::string& earlier) const;
};
using Settings = std::vector<Setting>;

// Those that have the library loaded. It throws if the loader could not do that.
Settings preload_settings(const format::Path& library);

// How a command comes into its run, if not as a child of `parscope run`.
struct Entrant {
    pid_t launched = 0;  // the process that a launcher has started
    bool awaits_summary = false;
    bool is_unasked = false;
};

// The library's, the job's, and what the user has set for parscope on all nodes.
Settings job_settings(const Installation& installation, const format::Job& job, std::optional<uint64_t> chosen_budget,
                      const format::Path& run, Entrant entrant = {});

void apply(const Settings& settings);

// Empty if it is not set.
std::string value_of(const std::string& variable);

}  // namespace parscope::launch
