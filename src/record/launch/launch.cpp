#include "record/launch/launch.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <csignal>
#include <random>

#include "error/error.hpp"
#include "record/channel/launcher.hpp"
#include "record/channel/rendezvous.hpp"
#include "record/channel/script.hpp"
#include "record/channel/settings.hpp"
#include "record/clock/clock.hpp"
#include "record/collector/collector.hpp"
#include "record/launch/attendance.hpp"
#include "record/launch/environment.hpp"
#include "record/launch/mpirun_rsh.hpp"
#include "record/launch/open_mpi.hpp"
#include "record/launch/parent.hpp"
#include "record/launch/program.hpp"
#include "record/launch/progress.hpp"
#include "record/launch/run_folder.hpp"
#include "record/launch/sidecar.hpp"
#include "record/launch/slurm.hpp"
#include "record/launch/stalls.hpp"
#include "record/launch/submission.hpp"

namespace parscope::launch {
namespace {

using format::Path;

// Of the program at that place, or of the script that it runs.
std::string name_at(const Command& command, size_t place) {
    return std::string(channel::name_of_job(arguments_of(command).data() + place));
}

// Returns the name of what is to be measured.
std::string check_command(const Command& command, const Path& first) {
    refuse_mere_submission(command);
    if (!is_launcher(command.front())) {
        require_measurable(first);
        return name_at(command, 0);
    }
    const std::vector<Launched> programs = launched_programs(command);
    for (const Launched& launched : programs) {
        if (!launched.is_certain) continue;
        if (launched.is_here) require_program(launched.program, true);
        if (const std::optional<Path> found = find_program(launched.program, true)) require_measurable(*found);
    }
    return name_at(command, programs.empty() ? 0 : programs.front().place);
}

// The program and the readers of its run share no header.
static_assert(channel::default_budget == format::default_budget);

format::Job describe_job(const Request& request, std::string key, bool is_around) {
    std::error_code ignored;
    return {.key = std::move(key),
            .command = request.command,
            .directory = std::filesystem::current_path(ignored),
            .started_ns = clock::wall(),
            .version = PARSCOPE_VERSION,
            .is_around = is_around,
            .budget = request.budget.value_or(channel::default_budget),
            .rate = request.rate,
            .counters = request.counters,
            .sample_on = request.sample_on,
            .follows_heap = request.follows_heap,
            .progress_file = request.progress_file.empty() ? Path() : absolute(Path(request.progress_file)),
            .progress_match = request.progress_match,
            .progress_total = request.progress_total,
            .links = request.links,
            .without = request.without};
}

// A job that was submitted from a login node may begin after the run that measured its submission has ended.
bool is_in_users_run() {
    const char* run = channel::current_run();
    if (run == nullptr || getenv(unasked_variable) != nullptr) return false;
    const auto key_if_unfinished = [folder = Path(run)]() -> std::string {
        try {
            const std::optional<format::JobFile> file = format::read_job(folder);
            return file && !file->end ? file->job.key : "";
        } catch (const Error&) {
            return {};
        }
    };
    return !unless_stalled(run, key_if_unfinished).empty();
}

[[noreturn]] void join_outer_run(const Request& request, const Installation& installation, const Path& program) {
    if (request.budget || request.rate || !request.counters.empty() || !request.sample_on.empty() ||
        request.follows_heap || !request.without.empty() || !request.progress_file.empty() ||
        request.progress_total > 0)
        throw Error("this is inside another parscope, whose options hold for the whole job",
                    "Give them to the outer one, or make a run of its own with -o.");
    apply(preload_settings(installation.library));
    become(program, request.command);
}

// A wrapper that stayed as the rank's parent would have signals delivered twice.
[[noreturn]] void become_rank(const Request& request, const Installation& installation, const Path& program) {
    const channel::LaunchKey key = channel::launch_key();
    format::Job job = describe_job(request, job_key_of(key), false);
    const Path run = share_run_folder(name_for(request.output, name_at(request.command, 0), true), job,
                                      [key](const Path& folder, const format::Job& its_job, bool may_guess) {
                                          return attend(folder, its_job, key, may_guess);
                                      });
    if (request.before_start) request.before_start(run);
    const bool has_summariser = channel::launcher_rank() == 0 && (!request.is_quiet || request.before_start);
    const Settings settings =
        job_settings(installation, job, request.budget, run, {.launched = getpid(), .awaits_summary = has_summariser});
    if (has_summariser) start_summariser(job, run, request.is_quiet);
    apply(settings);
    become(program, request.command);
}

Descriptor keep_collector(const Installation& installation, const format::Job& job, const Path& run) {
    const channel::SocketAddress address = channel::launchers_address(collector::rendezvous_key(job, run).c_str());
    Descriptor socket(channel::start_collector(address, installation.command.c_str(), absolute(run).c_str()).socket);
    if (socket) channel::send_handshake(*socket, channel::Handshake::launcher);
    return socket;
}

// It waits for as long as the collector says that it is at work, up to a minute.
void dismiss_collector(const Descriptor& socket) {
    constexpr int max_silence_ms = 5000;
    const Nanoseconds deadline = clock::monotonic() + 60 * clock::second;
    if (!socket) return;
    shutdown(*socket, SHUT_WR);
    pollfd news{*socket, POLLIN, 0};
    for (char byte = 0; clock::monotonic() < deadline;) {
        const int ready = poll(&news, 1, max_silence_ms);
        if (ready == 0 || (ready > 0 && read(*socket, &byte, 1) != 1)) return;
    }
}

}  // namespace

bool joins_outer_run(const Request& request) { return request.output.empty() && is_in_users_run(); }

Outcome measure(const Request& request) {
    const Installation installation = find_installation();
    check_progress(request);
    const bool is_rank = is_inside_launcher(request.command);
    const Path program = require_program(request.command.front(), is_rank);
    const std::string measured = check_command(request.command, program);
    if (joins_outer_run(request)) join_outer_run(request, installation, program);
    if (is_rank) become_rank(request, installation, program);

    std::random_device random;
    const format::Job job = describe_job(request, fmt::format("{:08x}{:08x}", random(), random()), true);
    const Path run = claim_run_folder(name_for(request.output, measured, false), job);
    const Descriptor kept = keep_collector(installation, job, run);
    if (request.before_start) request.before_start(run);
    const Settings settings = job_settings(installation, job, request.budget, run);
    apply(settings);
    pass_through_open_mpi(settings, installation.library);
    const Command command = pass_through_mpirun_rsh(settings, pass_through_srun(settings, request.command));
    const Nanoseconds prepared = clock::wall();
    format::JobEnd end = run_as_child(program, command, request.is_quiet ? Errand() : relay_warning(run));
    end.wall_ns += std::max<Nanoseconds>(prepared - job.started_ns, 0);

    // Nothing from here on may change the command's exit status.
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    dismiss_collector(kept);
    const bool has_stalled = !finish_in_subprocess(run, [&] {
        if (!belongs_to(run, job)) return tell_removed(run);
        tell_if_unwritten(run, format::end_job(run, end) ? 0 : errno);
        if (request.after_end) request.after_end(run, end);
    });
    return {run, end, has_stalled};
}

std::string prolog(const Request& request, const Path& folder) {
    const pid_t task = channel::slurm_task();
    if (task <= 0 || channel::batch_job() == nullptr)
        throw Error("this command is for Slurm's TaskProlog", "To measure a command of your own: parscope srun ./app");
    if (is_in_users_run()) return {};
    const Installation installation = find_installation();
    format::Job job = describe_job(request, batch_job_key(), false);
    job.command = {value_of("SLURM_JOB_NAME")};
    const Path run =
        share_run_folder(batch_job_name(folder), job,
                         [key = job.key](const Path&, const format::Job& its_job, bool) { return its_job.key == key; });
    return prolog_lines(job_settings(installation, job, request.budget, run, {.launched = task, .is_unasked = true}));
}

void tell_once(const std::string& message) {
    constexpr int rank_skew_ms = 300;
    const bool is_rank = channel::launcher_rank() >= 0;
    const channel::SocketAddress name = channel::address_named(std::to_string(getppid()).c_str(), message.c_str());
    const Descriptor holder(is_rank ? channel::listen_at(name) : -1);
    if (!is_rank || holder || errno != EADDRINUSE) fputs(message.c_str(), stderr);
    if (is_rank) poll(nullptr, 0, rank_skew_ms);
}

}  // namespace parscope::launch
