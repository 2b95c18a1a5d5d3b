#include "record/collector/sources/progress_limit.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "error/descriptor.hpp"
#include "record/channel/rendezvous.hpp"
#include "record/channel/settings.hpp"
#include "record/clock/clock.hpp"
#include "record/collector/kernel_text.hpp"

namespace parscope::collector {
namespace {

std::string variable(const char* name) {
    const char* value = getenv(name);
    return value != nullptr ? value : "";
}

Nanoseconds after(Nanoseconds start, double seconds) { return start + std::llround(seconds * 1e9); }

// Empty if it fails. It is not measured, though the job's environment would have it so.
std::string output_of(std::vector<std::string> command) {
    constexpr size_t max_bytes = size_t{1} << 20;
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
    const Descriptor from(ends[0]);
    Descriptor to(ends[1]);
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
    std::vector<char*> environment;
    for (char** entry = environ; *entry != nullptr; entry++)
        if (!std::string_view(*entry).starts_with(channel::run_variable)) environment.push_back(*entry);
    environment.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, *to, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, channel::listening_descriptor, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environment.data());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) return {};

    to = {};
    std::string output;
    std::array<char, 4096> chunk{};
    for (ssize_t size = 0; (size = ::read(*from, chunk.data(), chunk.size())) > 0;)
        if (output.size() < max_bytes) output.append(chunk.data(), size);
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0 ? output : "";
}

}  // namespace

std::optional<double> seconds_in(const std::string& text) {
    constexpr double max_seconds = 4e9;
    const size_t dash = text.find('-');
    const auto colons = std::ranges::count(text, ':');
    if (colons > 2 || (dash != std::string::npos && (colons != 2 || dash > text.find(':')))) return std::nullopt;
    double seconds = 0;
    for (size_t start = 0; start <= text.size();) {
        const size_t end =
            std::min(text.find_first_of(dash == std::string::npos || start > dash ? ":" : "-", start), text.size());
        const std::string part = text.substr(start, end - start);
        if (part.empty() || part.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
        seconds = seconds * (start != 0 && start - 1 == dash ? 24 : 60) + strtod(part.c_str(), nullptr);
        start = end + 1;
    }
    return seconds < max_seconds ? std::optional(seconds) : std::nullopt;
}

bool may_have_time_limit() {
    return std::ranges::any_of(std::array{time_limit_variable, "SLURM_JOB_END_TIME", "SLURM_JOB_ID", "PBS_WALLTIME",
                                          "PBS_JOBID", "COBALT_ENDTIME"},
                               [](const char* name) { return !variable(name).empty(); });
}

std::optional<TimeLimit> limit_in_environment(const format::Job& job) {
    if (const auto length = seconds_in(variable(time_limit_variable)))
        return TimeLimit{after(job.started_ns, *length), time_limit_variable};
    for (const auto& [name, scheduler] : {std::pair{"SLURM_JOB_END_TIME", "Slurm"}, {"COBALT_ENDTIME", "Cobalt"}})
        if (const auto end = seconds_in(variable(name)); end && after(0, *end) > job.started_ns)
            return TimeLimit{after(0, *end), scheduler};
    // Torque writes the list of nodes as the job begins, which may be long before this command did.
    if (const auto length = seconds_in(variable("PBS_WALLTIME")); length > 0) {
        struct stat nodes {};
        const bool is_dated = stat(variable("PBS_NODEFILE").c_str(), &nodes) == 0;
        return TimeLimit{
            after(is_dated ? std::min(nodes.st_mtime * clock::second, job.started_ns) : job.started_ns, *length),
            "PBS"};
    }
    return std::nullopt;
}

std::optional<TimeLimit> ask_scheduler() {
    if (const std::string id = variable("SLURM_JOB_ID"); !id.empty()) {
        const std::string answer = output_of({"squeue", "--noheader", "--jobs=" + id, "--format=%L"});
        if (const auto left = seconds_in(answer.substr(0, answer.find('\n'))))
            return TimeLimit{after(clock::wall(), *left), "Slurm"};
    }
    if (const std::string id = variable("PBS_JOBID"); !id.empty()) {
        const std::string answer = output_of({"qstat", "-f", id});
        if (const auto length = seconds_in(line_after(answer, "Resource_List.walltime =")))
            return TimeLimit{
                after(clock::wall(), *length - seconds_in(line_after(answer, "resources_used.walltime =")).value_or(0)),
                "PBS"};
    }
    return std::nullopt;
}

}  // namespace parscope::collector
