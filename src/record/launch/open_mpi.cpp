#include "record/launch/open_mpi.hpp"

#include <fmt/core.h>

#include "record/channel/settings.hpp"

namespace parscope::launch {
namespace {

// With an agent, Open MPI leaves it to that to look where it would have: in `--path`, PATH and the current folder.
constexpr const char* start_rank =
    R"(if [[ $1 != */* ]];then if [[ $OMPI_exec_path && -x $OMPI_exec_path/$1 ]];then )"
    R"(hash -p "$OMPI_exec_path/$1" -- "$1";elif ! hash -- "$1" 2>&-;then hash -p "./$1" -- "$1";fi;fi;)"
    R"(exec -a "$1" -- "$@")";

// The name by which the shell calls itself in a message.
constexpr std::string_view agents_end = " parscope";

std::string as_shell_word(const std::string& text) {
    std::string word = "'";
    for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return word + '\'';
}

std::string as_shell_command(const Setting& setting) {
    const std::string value = as_shell_word(setting.value);
    switch (setting.way) {
        case Setting::Way::put_first:
            // The rank is to see a list that the job has set as the job set it.
            return fmt::format("[[ :${0}: == *:{1}:* ]] || export {0}={1}${{{0}:+:${0}}} {2}", setting.name, value,
                               setting.name == "LD_PRELOAD"
                                   ? fmt::format(R"(${{{0}:+"{1}={0}:${1}"}})", setting.name, channel::hidden_variable)
                                   : "");
        case Setting::Way::unless_set: return fmt::format("[[ ${0} ]] || export {0}={1}", setting.name, value);
        default:
            return setting.value.empty() ? "unset " + setting.name : fmt::format("export {}={}", setting.name, value);
    }
}

// Open MPI splits the agent at spaces, and on its way to another host it may pass any number of the user's shells,
// inside double quotes. So tabs separate its script's words, and punctuation is written in octal: even `=`, at which
// Open MPI 5 cuts it for spawned ranks.
// With these options bash reads none of the user's files, and passes their functions on without taking them in.
std::string as_agent(const std::string& script) {
    std::string encoded;
    for (const char letter : script) {
        const auto code = static_cast<unsigned char>(letter);
        const bool is_safe = isalnum(code) != 0 || std::string_view("_/.-").find(letter) != std::string_view::npos;
        encoded += is_safe ? std::string(1, letter) : fmt::format("\\{:03o}", code);
    }
    return fmt::format("{} --norc -pc printf\t-v\t'BASH_ALIASES[rank]'\t'{}';shopt\t-s\texpand_aliases;eval\trank{}",
                       channel::own_shell, encoded, agents_end);
}

// Without that of a parscope around this one.
std::string users_agent(const char* variable) {
    const std::string agent = value_of(variable);
    const size_t end = agent.starts_with(channel::own_shell) ? agent.find(agents_end) : std::string::npos;
    if (end != std::string::npos) return agent.substr(end + agents_end.size());
    return agent.empty() ? "" : ' ' + agent;
}

}  // namespace

void pass_through_open_mpi(const Settings& settings, const format::Path& library) {
    if (access(channel::own_shell, X_OK) != 0) return;
    std::string script = fmt::format("if [[ -r {} ]];then ", as_shell_word(library));
    for (const Setting& setting : settings) script += as_shell_command(setting) + ';';
    const std::string agent = as_agent(script + "fi;" + start_rank);
    for (const char* variable : {"OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"})
        setenv(variable, (agent + users_agent(variable)).c_str(), 1);
}

}  // namespace parscope::launch
