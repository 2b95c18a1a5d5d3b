#include "record/launch/submission.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "record/launch/unmeasurable.hpp"

namespace parscope::launch {
namespace {

bool has_any(const Command& command, std::initializer_list<std::string_view> words) {
    return std::ranges::find_first_of(command, words) != command.end();
}

// PBS has `-W block=true`, among other attributes perhaps, and Grid Engine `-sync y`.
bool qsub_waits(const Command& command) {
    const auto waits = [](const std::string& before, const std::string& word) {
        const bool blocks =
            word.find("block=true") != std::string::npos || word.find("block=True") != std::string::npos;
        return (blocks && (before == "-W" || word.starts_with("-W"))) || (before == "-sync" && word.starts_with('y'));
    };
    return has_any(command, {"-I"}) || std::ranges::adjacent_find(command, waits) != command.end();
}

bool bsub_waits(const Command& command) {
    return has_any(command, {"-K", "-I", "-Ip", "-Is", "-IS", "-ISp", "-ISs", "-IX"});
}

void refuse(const std::string& name, const char* launcher) {
    throw Unmeasurable(
        fmt::format("{} only submits the job. Put parscope in its script: parscope {} ./app", name, launcher));
}

}  // namespace

void refuse_mere_submission(const Command& command) {
    const std::string name = std::filesystem::path(command.front()).filename();
    if (name == "sbatch" && !has_any(command, {"--wait", "-W"}) && getenv("SBATCH_WAIT") == nullptr)
        refuse(name, "srun");
    if ((name == "qsub" && !qsub_waits(command)) || (name == "bsub" && !bsub_waits(command))) refuse(name, "mpirun");
    const size_t place = name == "flux" ? place_of_subcommand(command) : command.size();
    if (place == command.size()) return;
    if (command[place] == "batch") refuse("flux batch", "flux run");
    if ((command[place] == "submit" || command[place] == "bulksubmit") && !has_any(command, {"--wait", "--watch"}))
        refuse("flux " + command[place], "flux run");
}

}  // namespace parscope::launch
