// What a run recorded of how it was started, in the words that its user typed or would type.
#pragma once

#include "analysis/overview/overview.hpp"

namespace parscope::analysis {

struct GivenSetting {
    std::string name;
    std::string value;
    std::string words;  // "OMPI_MCA_btl=tcp,self", or "--mca btl tcp,self" if the command has that
};

// Nothing if the process's environment left it at its default.
std::optional<GivenSetting> setting_of(const Run& run, const Process& process, std::string_view variable);

// The scheduler's variables. A step may change them, so the first process that has one decides.
std::map<std::string, std::string> schedulers_variables(const Run& run);

// The first of these options that the command has, with its value: "--cpu-set 0". Empty if none.
std::string option_in_command(const Run& run, std::initializer_list<std::string_view> options);

// A launcher's own ways to ask for things, each a line to type. They are empty where none is known.
struct Launcher {
    const char* binds_to_cores = "";
    const char* cores_a_rank = "";  // with {} for their number
};
Launcher launcher_of(const Run& run, const Process& process);

}  // namespace parscope::analysis
