#include "record/launch/command_line.hpp"

#include <algorithm>
#include <filesystem>

#include "record/channel/launcher.hpp"
#include "record/launch/program.hpp"

namespace parscope::launch {
namespace {

// Lists of words, each with a space on both sides. Options are without their dashes.
constexpr std::string_view launchers =
    " mpirun mpiexec orterun prterun oshrun srun aprun jsrun ibrun mpirun_rsh mpiexec_mpt flux ";
constexpr std::string_view without_value =
    " oversubscribe allow-run-as-root tag-output timestamp-output report-bindings use-hwthread-cpus quiet q v verbose"
    " display-map nooversubscribe prepend-rank l genvall envall print-all-exitcodes merge-stderr-to-stdout label"
    " overcommit exclusive exact overlap unbuffered pernode disable-auto-cleanup ";
constexpr std::string_view with_value =
    " n np N c x ppn npernode npersocket map-by bind-to rank-by cpu-set output-filename timeout stdin genvlist envlist"
    " launcher iface ntasks nodes cpus-per-task ntasks-per-node export mpi cpu-bind partition account time job-name"
    " nodelist mem mem-per-cpu gres gpus gpus-per-task distribution output error ";
constexpr std::string_view with_place =
    " H host hosts hostfile machinefile f rankfile rf wdir wd path prefix app configfile ";
constexpr std::string_view with_two_values = " mca gmca prtemca pmixmca omca env genv ";

bool is_among(std::string_view word, std::string_view words) {
    return !word.empty() && words.find(" " + std::string(word) + " ") != std::string_view::npos;
}

std::string stem_of(const std::string& program) {
    const std::string name = std::filesystem::path(program).filename();
    return name.substr(0, name.find('.'));
}

// Its hosts follow the options, one for each rank, unless a file has them.
std::vector<Launched> launched_by_mpirun_rsh(const Command& command) {
    size_t place = 1;
    size_t hosts = 0;
    bool has_host_file = false;
    for (; place + 1 < command.size() && command[place].starts_with('-'); place++) {
        const std::string option = command[place].substr(1);
        if (option == "config") return {};
        if (option == "np" || option == "n") hosts = strtoul(command[place + 1].c_str(), nullptr, 10);
        has_host_file |= option == "hostfile";
        if (is_among(option, " np n hostfile paramfile sg ")) place++;
    }
    if (!has_host_file) place += std::min(hosts, command.size());
    while (place < command.size() && command[place].find('=') != std::string::npos) place++;
    if (place >= command.size()) return {};
    return {{.program = command[place], .place = place, .is_certain = true}};
}

}  // namespace

size_t place_of_subcommand(const Command& command) {
    const auto is_word = [](const std::string& word) { return !word.starts_with('-') && word != "mini"; };
    return std::find_if(command.begin() + 1, command.end(), is_word) - command.begin();
}

bool is_launcher(const std::string& program) { return is_among(stem_of(program), launchers); }

bool is_inside_launcher(const Command& command) {
    return channel::launcher_rank() >= 0 && !is_launcher(command.front());
}

std::vector<char*> arguments_of(const Command& command) {
    std::vector<char*> arguments;
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    return arguments;
}

std::vector<Launched> launched_programs(const Command& command) {
    const std::string launcher = stem_of(command.front());
    if (launcher == "mpirun_rsh") return launched_by_mpirun_rsh(command);
    std::vector<Launched> programs;
    bool is_certain = launcher != "flux";
    bool is_here = launcher.starts_with("mpi");
    bool may_be_value = false;
    for (size_t i = launcher == "flux" ? place_of_subcommand(command) + 1 : 1; i < command.size(); i++) {
        const std::string& word = command[i];
        // A number is some option's value, and then the table of options is wrong for this launcher.
        is_certain &= word.find_first_not_of("0123456789") != std::string::npos;
        if (word.starts_with('-')) {
            const std::string option = word.substr(std::min(word.find_first_not_of('-'), word.size()));
            const std::string name = option.substr(0, option.find('='));
            const bool takes_value = !is_among(name, without_value) || (launcher == "srun" && name == "q");
            const bool is_known = is_among(name, without_value) || is_among(name, with_value) ||
                                  is_among(name, with_place) || is_among(name, with_two_values);
            is_certain &= is_known;
            is_here &= !is_among(name, with_place) && !(i + 1 < command.size() && command[i + 1].starts_with("PATH"));
            may_be_value = !is_known && name == option;
            // Hydra also takes NAME=value as one word.
            const bool is_joined = i + 1 < command.size() && command[i + 1].find('=') != std::string::npos;
            if (is_known && name == option && takes_value) i += is_among(name, with_two_values) && !is_joined ? 2 : 1;
        } else if (is_certain || (find_program(word, true) &&
                                  (!may_be_value || word.find('/') != std::string::npos || i + 1 == command.size()))) {
            programs.push_back({word, i, is_certain, is_here});
            i = std::find(command.begin() + static_cast<ptrdiff_t>(i), command.end(), ":") - command.begin();
        } else {
            may_be_value = false;
        }
    }
    return programs;
}

}  // namespace parscope::launch
