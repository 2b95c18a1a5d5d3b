#include "record/launch/mpirun_rsh.hpp"

#include <algorithm>

namespace parscope::launch {
namespace {

// The launcher writes them into a command for the other host's shell as they are.
bool survives_shell(const std::string& value) { return value.find_first_of(" \t\n'\"\\`;&|<>()") == std::string::npos; }

}  // namespace

Command pass_through_mpirun_rsh(const Settings& settings, Command command) {
    if (format::Path(command.front()).filename() != "mpirun_rsh") return command;
    const std::vector<Launched> programs = launched_programs(command);
    if (programs.empty()) return command;
    Command given(command.begin(), command.begin() + static_cast<ptrdiff_t>(programs.front().place));
    const auto program = command.begin() + std::ssize(given);
    const bool exports =
        std::ranges::any_of(given, [](const std::string& word) { return word.starts_with("-export"); });
    for (const Setting& setting : settings) {
        if (setting.value.empty()) continue;
        if (!survives_shell(setting.value)) return command;
        const std::string start = setting.name + '=';
        const auto own = std::ranges::find_if(given, [&](const std::string& word) { return word.starts_with(start); });
        if (own != given.end()) {
            *own = start + setting.after(own->substr(start.size()));
        } else if (!exports) {
            given.push_back(start + setting.value);
        }
    }
    given.insert(given.end(), program, command.end());
    return given;
}

}  // namespace parscope::launch
