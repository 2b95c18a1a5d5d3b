// `parscope doctor`.
#include <fmt/format.h>

#include <fstream>

#include "analysis/gpu/devices.hpp"
#include "analysis/table/format.hpp"
#include "cli/options.hpp"
#include "cli/temporary_folder.hpp"
#include "error/error.hpp"
#include "record/channel/settings.hpp"
#include "record/launch/counters.hpp"
#include "record/launch/installation.hpp"
#include "record/launch/parent.hpp"
#include "record/launch/program.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::cli {
namespace {

using table::Style;

enum class Health { works, limited, broken };

struct Check {
    std::string subject;
    Health health;
    std::string finding;
};

std::string setting(const char* path) {
    std::string value;
    std::ifstream(path) >> value;
    return value;
}

Check check_sampling(schema::Sampling sampling) {
    if (sampling == schema::Sampling::perf_event) return {"sampling", Health::works, "by perf_event_open, at any rate"};
    if (sampling == schema::Sampling::off)
        return {"sampling", Health::broken, "no timer could be set; raise `ulimit -i`"};
    return {"sampling", Health::limited,
            fmt::format("perf_event_open is refused (kernel.perf_event_paranoid is {}), so the CPU timer is used, no "
                        "faster than the "
                        "kernel's tick. An administrator can run: sysctl kernel.perf_event_paranoid=2",
                        setting("/proc/sys/kernel/perf_event_paranoid"))};
}

// By measuring a shell that counts.
std::vector<Check> check_measuring() {
    const launch::Installation installation = launch::find_installation();
    const TemporaryFolder folder;
    const format::Path path = folder.path / "run";
    launch::run_as_child(
        installation.command,
        {"parscope", "run", "--quiet", "-o", path, "/bin/sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"},
        {}, launch::Streams::kept);
    const model::Run run = model::load_run(path);
    if (run.processes.empty() || run.processes.front().threads.empty())
        throw Error("a test program could not connect to parscope's collector",
                    "It needs memfd_create, Unix sockets and /proc, and `ulimit -f` of at least 1 MB.");
    const format::Node& node = run.segments.front().node;
    const bool has_counter = node.clock == "cycle counter";
    return {
        {"measuring", Health::works, fmt::format("a test program was measured with {}", installation.library.string())},
        {"clock", has_counter ? Health::works : Health::limited,
         fmt::format("{}{}; the timer overhead is {:.0f} ns for each timed call", node.clock,
                     has_counter ? "" : ", as the cycle counter is not trusted", node.floor_ns)},
        check_sampling(run.processes.front().threads.begin()->second.facts.sampling)};
}

std::vector<Check> check_launchers() {
    std::vector<std::string> found;
    for (const char* name : {"mpirun", "mpiexec", "srun"})
        if (const auto path = launch::find_program(name, false)) found.push_back(*path);
    return {{"MPI", found.empty() ? Health::limited : Health::works,
             (found.empty() ? "no launcher is in PATH" : fmt::format("{}", fmt::join(found, ", "))) +
                 "; Open MPI, MPICH and its derivatives, and the MPI 5 standard ABI are measured"}};
}

std::vector<Check> check_names() {
    if (symbols::Names({}).state() == symbols::Names::State::not_built_in)
        return {{"names", Health::limited,
                 "built without libdw, so code is shown as addresses. Install libdw-dev and build again"}};
    const std::string scope = setting("/proc/sys/kernel/yama/ptrace_scope");
    const bool may_trace = scope.empty() || scope == "0" || (geteuid() == 0 && scope != "3");
    return {{"names", Health::works, "functions from symbols, and lines where there is debug information"},
            {"stacks", may_trace ? Health::works : Health::limited,
             may_trace
                 ? "no setting forbids ptrace, so `parscope stacks` can take stack traces"
                 : fmt::format(
                       "kernel.yama.ptrace_scope is {}, so `parscope stacks` may show only the pending calls and their "
                       "sites. An administrator can run: sysctl kernel.yama.ptrace_scope=0",
                       scope)}};
}

std::vector<Check> check_counters() {
    const std::vector<std::string> names = launch::available_counters();
    const bool has_hardware = !names.empty() && names.front().starts_with("PAPI_");
    return {{"counters", has_hardware ? Health::works : Health::limited,
             fmt::format("{}{}{}; papi_native_avail lists more", has_hardware ? "" : "no hardware counters",
                         has_hardware || names.empty() ? "" : ", only the kernel's: ", fmt::join(names, " "))}};
}

// From what cuInit returned.
std::string why_cuda_failed(int result) {
    switch (result) {
        case 255: return "there is no NVIDIA driver (libcuda.so.1). Run `parscope doctor` on a node with GPUs";
        case 34: return "the libcuda.so.1 that is found is the toolkit's stub, not the driver's. See LD_LIBRARY_PATH";
        case 100: return "CUDA finds no device. See nvidia-smi and CUDA_VISIBLE_DEVICES";
        case 254: return "CUDA cannot start, as when its library does not match the kernel's driver. See nvidia-smi";
        default: return fmt::format("CUDA cannot start: cuInit returns {}", result);
    }
}

// By measuring a program that starts CUDA.
std::vector<Check> check_gpus() {
    const launch::Installation installation = launch::find_installation();
    const format::Path program = installation.library.parent_path() / "cuda-start";
    if (!exists(program) || !exists(program.parent_path() / channel::cuda_module_file))
        return {{"GPUs", Health::limited,
                 "built without the CUDA toolkit. Build again where nvcc is on the PATH, or set CUDAToolkit_ROOT"}};
    const TemporaryFolder folder;
    const format::Path path = folder.path / "run";
    launch::run_as_child(installation.command, {"parscope", "run", "--quiet", "-o", path, program}, {},
                         launch::Streams::kept);
    const model::Run run = model::load_run(path);
    const analysis::Analysis analysis(run);
    if (run.processes.empty()) throw Error("a test program could not connect to parscope's collector");
    if (!analysis.overview.exit_code) return {{"GPUs", Health::broken, "a program that starts CUDA was killed"}};
    if (*analysis.overview.exit_code != 0)
        return {{"GPUs", Health::limited, why_cuda_failed(*analysis.overview.exit_code)}};
    std::vector<Check> checks;
    for (const table::Row& loss : analysis::gpu_losses({analysis}))
        checks.push_back({"GPUs", Health::limited, table::text_in(loss[2]) + ' ' + table::text_in(loss[3])});
    std::vector<std::string> found;
    for (const analysis::Gpu& gpu : analysis::gpus_of({analysis}))
        found.push_back(gpu.name(run) + (gpu.described != nullptr ? ": " + gpu.described->model : ""));
    const auto states = run.processes.front().metrics<schema::GpuState>().listed();
    if (!found.empty() && !states.empty() && states.back()->state == "measured") {
        checks.insert(checks.begin(),
                      {"GPUs", Health::works, fmt::format("{}; by {}", fmt::join(found, "; "), states.back()->detail)});
    } else if (checks.empty()) {
        const bool is_taken = !states.empty() && states.front()->state == "other_injection";
        checks.push_back({"GPUs", Health::limited,
                          is_taken ? "CUDA_INJECTION64_PATH names another tool. Unset it"
                                   : "CUDA starts, but did not load parscope's module, or named no device to it"});
    }
    return checks;
}

std::vector<Check> check_folder() {
    if (access(".", W_OK) == 0)
        return {{"folder", Health::works,
                 "runs can be written here; a job on several nodes needs a folder that they all see"}};
    return {{"folder", Health::limited, "this one is not writable; name another with -o"}};
}

}  // namespace

int doctor(const Words& words) {
    Options options("parscope doctor", "Checks what works on this machine, and says how to fix the rest.");
    options.details("It exits with 1 if something is broken.");
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    if (!others->empty()) throw Error(fmt::format("doctor takes no '{}'", others->front()));
    std::vector<Check> checks;
    const auto examine = [&](std::vector<Check> (*check)(), const char* subject, Health if_it_fails) {
        try {
            std::ranges::move(check(), std::back_inserter(checks));
        } catch (const Error& error) {
            checks.push_back({subject, if_it_fails, fmt::format("{}. {}", error.what(), error.remedy())});
        }
    };
    examine(check_measuring, "measuring", Health::broken);
    examine(check_launchers, "MPI", Health::limited);
    examine(check_names, "names", Health::limited);
    examine(check_counters, "counters", Health::limited);
    examine(check_gpus, "GPUs", Health::limited);
    examine(check_folder, "folder", Health::limited);

    const Style style = Style::of(STDOUT_FILENO);
    for (const Check& check : checks) {
        const std::string health = check.health == Health::works     ? style(Style::green, "works  ")
                                   : check.health == Health::limited ? style(Style::yellow, "limited")
                                                                     : style(Style::red, "broken ");
        print(
            fmt::format("{}  {:<11}{}\n", health, check.subject, table::wrapped(table::printable(check.finding), 20)));
    }
    return std::ranges::count(checks, Health::broken, &Check::health) == 0 ? 0 : 1;
}

}  // namespace parscope::cli
