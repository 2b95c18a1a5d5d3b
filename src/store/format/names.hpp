// Names that those who make a run and those who read it must agree on.
#pragma once

#include "store/format/folder.hpp"

namespace parscope::format {

// The folder in which runs are made and looked for, in place of the current one.
inline constexpr const char* runs_variable = "PARSCOPE_RUNS";

inline constexpr const char* run_extension = ".parscope";

// A program's or a recording's name, made fit for a run's folder. No dot or dash is left to hide it, or to make it an
// option.
inline std::string run_name_from(const std::string& wanted, const char* otherwise) {
    constexpr size_t longest = 160;
    std::string name = wanted.substr(0, longest);
    name.erase(0, name.find_first_not_of(".-"));
    return name.empty() ? otherwise : name;
}

// NAME.parscope, NAME.2.parscope and so on.
inline Path numbered_run(const std::string& name, int number) {
    return (number == 1 ? name : name + '.' + std::to_string(number)) + run_extension;
}

// The loss of a process that met another collector after `exec`. That one's record of it replaces this.
inline constexpr const char* moved_loss = "moved";

// The function that stands for the calls that were left out of a stack.
inline constexpr const char* folded_frames = "(folded frames)";

// A world whose key is at least this had an unknown launcher, and its ranks on other nodes have other keys.
inline constexpr uint64_t guessed_world = uint64_t{0xffff} << 48;

// A node's first collector writes `node_log`, and later ones these.
inline Path further_log(const Path& run, const std::string& node, const std::string& part) {
    return node_log(run, node + '+' + part);
}

inline bool is_log_of(const Path& log, const std::string& node) {
    return log.filename() == node_log({}, node) ||
           log.filename().string().starts_with(further_log({}, node, "").stem().string());
}

}  // namespace parscope::format
