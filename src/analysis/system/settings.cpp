#include "analysis/system/settings.hpp"

#include <fmt/core.h>

#include "analysis/system/allocation.hpp"
#include "schema/system.hpp"

namespace parscope::analysis {

std::optional<GivenSetting> setting_of(const Run& run, const Process& process, std::string_view variable) {
    constexpr std::string_view open_mpis = "OMPI_MCA_";
    for (const auto& setting : process.metrics<schema::Setting>()) {
        if (!setting.is_current || setting.name != variable) continue;
        GivenSetting given{setting.name, setting.value, fmt::format("{}={}", setting.name, setting.value)};
        const auto& command = run.job.command;
        for (size_t i = 0; variable.starts_with(open_mpis) && i + 1 < command.size(); i++)
            if (command[i].ends_with("mca") && command[i + 1] == variable.substr(open_mpis.size()))
                given.words = fmt::format("{} {} {}", command[i], command[i + 1], given.value);
        return given;
    }
    return std::nullopt;
}

std::map<std::string, std::string> schedulers_variables(const Run& run) {
    std::map<std::string, std::string> variables;
    for (const Process& process : run.processes) {
        for (const auto& setting : process.metrics<schema::Setting>())
            if (setting.source == "scheduler") variables.emplace(setting.name, setting.value);
        if (process.is_rank && !variables.empty()) break;
    }
    return variables;
}

std::string option_in_command(const Run& run, std::initializer_list<std::string_view> options) {
    const auto& command = run.job.command;
    for (const std::string_view option : options)
        for (size_t i = 1; i < command.size(); i++) {
            // Open MPI and Hydra take one dash as well as two.
            const std::string word = command[i].starts_with("--") ? command[i] : '-' + command[i];
            if (word.substr(0, word.find('=')) != option) continue;
            return word == option && i + 1 < command.size() ? command[i] + ' ' + command[i + 1] : command[i];
        }
    return {};
}

Launcher launcher_of(const Run& run, const Process& process) {
    constexpr Launcher srun{"srun --cpu-bind=cores", "srun -c {}"};
    const std::string command = run.job.command.empty() ? "" : format::Path(run.job.command.front()).filename();
    if (command == "srun") return srun;
    if (command == "aprun") return {"aprun -cc cpu", "aprun -d {} -cc depth"};
    if (command == "flux") return {"flux run -o cpu-affinity=per-task", "flux run -c {}"};
    if (command == "jsrun") return {"jsrun -b packed:1", "jsrun -c {0} -b packed:{0}"};
    if (!command.starts_with("mpi") && is_under_slurm(run)) return srun;
    const std::string library = process.facts.mpi ? process.facts.mpi->library : "";
    if (library.starts_with("Open MPI")) return {"mpirun --bind-to core", "mpirun --map-by slot:PE={}"};
    if (library.starts_with("Intel")) return {"I_MPI_PIN_DOMAIN=core", "I_MPI_PIN_DOMAIN={}"};
    if (library.find("CRAY") != std::string::npos) return {"mpiexec --cpu-bind core", "mpiexec -d {} --cpu-bind depth"};
    if (library.starts_with("MPICH") || library.starts_with("MVAPICH"))
        return {"mpiexec -bind-to core", "mpiexec -bind-to core:{}"};
    return {};
}

}  // namespace parscope::analysis
