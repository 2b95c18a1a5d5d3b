#include "record/launch/slurm.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <sstream>

#include "error/error.hpp"
#include "record/channel/launcher.hpp"
#include "record/channel/settings.hpp"

namespace parscope::launch {
namespace {

// Such as NONE, or ALL,NAME,NAME=value. A name alone passes on the value that it has here.
std::string with_settings(const Settings& settings, const std::string& list) {
    std::vector<std::string> items;
    std::istringstream text(list);
    for (std::string item; std::getline(text, item, ',');) items.push_back(item);
    const auto is = [](const char* word) {
        return [=](const std::string& item) { return strcasecmp(item.c_str(), word) == 0; };
    };
    if (std::ranges::any_of(items, is("NONE"))) items.clear();
    const bool has_all = std::ranges::any_of(items, is("ALL"));
    std::vector<std::string> hidden;  // the tasks are to see what the list would have given them
    for (const Setting& setting : settings) {
        const std::string start = setting.name + '=';
        const auto given =
            std::ranges::find_if(items, [&](const std::string& item) { return item.starts_with(start); });
        if (setting.value.empty() || std::ranges::count(items, setting.name) != 0) continue;
        const bool is_own = value_of(setting.name) == setting.value;
        if (given != items.end()) {
            if (setting.name.starts_with("LD_")) hidden.push_back(setting.name);
            *given = start + setting.after(given->substr(start.size()));
            // After ALL, the list only adds what the environment lacks.
            if (has_all && is_own && setting.way != Setting::Way::replace) unsetenv(setting.name.c_str());
        } else if (!has_all) {
            // What the user has added to a variable here is still to be dropped.
            items.push_back(is_own || setting.value.find(',') != std::string::npos ? setting.name
                                                                                   : start + setting.value);
            // The user's own settings stay, since a task hands them to the collector that it starts.
            if (!setting.is_for_program &&
                (setting.way != Setting::Way::unless_set || !setting.name.starts_with("PARSCOPE_")))
                hidden.push_back(setting.name);
        }
    }
    if (!hidden.empty()) items.push_back(fmt::format("{}={}", channel::hidden_variable, fmt::join(hidden, ":")));
    return fmt::format("{}", fmt::join(items, ","));
}

}  // namespace

Command pass_through_srun(const Settings& settings, Command command) {
    // `sbatch --export` sets the first.
    for (const char* variable : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"})
        if (const std::string list = value_of(variable); !list.empty())
            setenv(variable, with_settings(settings, list).c_str(), 1);
    if (format::Path(command.front()).filename() != "srun") return command;
    const std::vector<Launched> programs = launched_programs(command);
    const std::string option = "--export";
    for (size_t i = 1; !programs.empty() && i < programs.front().place; i++) {
        if (command[i - 1] == option) command[i] = with_settings(settings, command[i]);
        if (command[i].starts_with(option + '='))
            command[i] = option + '=' + with_settings(settings, command[i].substr(option.size() + 1));
    }
    return command;
}

std::string batch_job_key() {
    return fmt::format("{} {} {}", value_of("SLURM_CLUSTER_NAME"), channel::batch_job(),
                       value_of("SLURM_RESTART_COUNT"));
}

std::string prolog_lines(const Settings& settings) {
    std::string lines;
    for (const Setting& setting : settings) {
        const std::string earlier = value_of(setting.name);
        const std::string value = setting.after(earlier);
        if (value == earlier) continue;
        if (value.find('\n') != std::string::npos)
            throw Error(fmt::format("{} would hold a line break, which a prolog cannot set", setting.name));
        lines += value.empty() ? fmt::format("unset {}\n", setting.name)
                               : fmt::format("export {}={}\n", setting.name, value);
    }
    return lines;
}

}  // namespace parscope::launch
