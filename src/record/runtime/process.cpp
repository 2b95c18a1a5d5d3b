#include "record/runtime/process.hpp"

#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "record/channel/launcher.hpp"
#include "record/channel/rendezvous.hpp"
#include "record/channel/script.hpp"
#include "record/channel/settings.hpp"
#include "record/runtime/first_arguments.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/off_cpu.hpp"
#include "record/runtime/overhead.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/peak_rss.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/thread_usage.hpp"
#include "record/runtime/valgrind.hpp"

// The linker defines these two.
extern "C" [[gnu::visibility("hidden")]] const parscope::runtime::Probe __start_parscope_probes[];
extern "C" [[gnu::visibility("hidden")]] const parscope::runtime::Probe __stop_parscope_probes[];

namespace parscope::runtime {

constinit std::atomic<uint32_t> unloads{0};

namespace {

constexpr Nanoseconds flush_timeout = 3 * clock::second;
constexpr int farewell_timeout_ms = 3000;
constexpr int summary_timeout_ms = 20'000;

// Copies, since the program may clear its environment.
struct Settings {
    char run[PATH_MAX];
    char command[PATH_MAX];
    char name[sizeof channel::Header::name];
    const char* job;  // only until the collector has been found
    channel::SocketAddress collector;
    channel::SocketAddress summariser;
    pid_t launched;
    pid_t prints_summary;
    pid_t slurm_task;
    pid_t started_collector;
    Rank launcher_rank;
    bool is_nested;  // in a PID namespace below the collector's
};
constinit Settings settings{};
constinit pid_t measured_pid = 0;  // a child of `vfork` or `clone` has another, and must touch nothing
constinit std::atomic<bool> has_begun{false};
constinit clock::Anchor beginning;

uint64_t number_in(const char* variable, uint64_t otherwise) {
    const char* text = getenv(variable);
    return text == nullptr ? otherwise : strtoull(text, nullptr, 10);
}

bool read_settings() {
    const char* run = channel::current_run();
    const char* job = getenv(channel::job_variable);
    const char* command = getenv(channel::command_variable);
    if (run == nullptr || job == nullptr || command == nullptr) return false;
    snprintf(settings.run, sizeof settings.run, "%s", run);
    snprintf(settings.command, sizeof settings.command, "%s", command);
    const char* const* arguments = first_arguments();
    const std::string_view name =
        arguments != nullptr ? channel::name_of_process(arguments) : program_invocation_short_name;
    std::copy_n(name.begin(), std::min(name.size(), sizeof settings.name - 1), settings.name);
    settings.job = job;
    settings.summariser = channel::summarisers_address(job);
    settings.slurm_task = channel::slurm_task();
    if (!channel::is_launchers_daemon())
        settings.launched = static_cast<pid_t>(number_in(channel::launched_variable, 0));
    settings.prints_summary = static_cast<pid_t>(number_in(channel::summary_variable, 0));
    settings.launcher_rank = channel::launcher_rank();
    const char* chosen_budget = getenv(channel::budget_variable);
    budget.is_default = chosen_budget == nullptr || *chosen_budget == '\0';
    budget.events = budget.is_default ? channel::default_budget : strtoull(chosen_budget, nullptr, 10);
    return true;
}

// The collector gets the memory and the process keeps no descriptor, which the program might close or count.
bool send_handshake_to_collector(int socket, uint64_t inherited_rss_bytes) {
    if (socket < 0) return false;
    const pid_t outer_parent = settings.is_nested ? 0 : measured_pid;
    settings.is_nested = channel::own_peer(socket) == 0;
    const auto nesting = settings.is_nested ? channel::Nesting{getpid(), outer_parent, channel::namespace_of("pid")}
                                            : channel::Nesting();
    const int memory = share_memory();
    if (memory >= 0) {
        measured_pid = getpid();
        channel::Header& facts = header();
        facts.started = ticks();
        facts.inherited_rss_bytes = inherited_rss_bytes;
        facts.parent_pid = getppid();
        facts.launcher_rank = settings.launcher_rank;
        facts.is_launched = settings.launched == measured_pid;
        memcpy(facts.name, settings.name, sizeof facts.name);
    }
    const channel::Handshake handshake = memory < 0 ? channel::Handshake::no_memory : channel::Handshake::process;
    if (!channel::send_handshake(socket, handshake, memory, nesting)) {
        unshare_memory();
        shared.base = nullptr;
    }
    if (memory >= 0) close(memory);
    close(socket);
    return shared.base != nullptr;
}

void begin_measuring(int socket, uint64_t inherited_rss_bytes) {
    if (!send_handshake_to_collector(socket, inherited_rss_bytes)) return;
    if (is_under_valgrind()) {
        count_loss(schema::Loss::under_valgrind);
        unshare_memory();
        shared.base = nullptr;
        return;
    }
    overhead = add_series<schema::Overhead>({});
    for (const Probe& probe : probes())
        if (probe.begin_process != nullptr) probe.begin_process();
    begin_thread();
}

// A child counts for itself, in memory of its own. The exception is one that an MPI call forks, in order to `exec`:
// the call goes on in it, and must find its counters where they were.
void begin_child() {
    if (shared.base == nullptr) return;
    const ReentrancyGuard guard;
    const SettingUp timed;
    const bool in_call = current_thread != nullptr && current_thread->call_frame != 0;
    unshare_memory();
    restart_allocator();
    forget_threads();
    if (in_call) return;
    char* const private_header = shared.base + 0;
    shared.base = nullptr;
    begin_measuring(channel::connect_to(settings.collector), 0);
    if (shared.base != nullptr) return;
    // The probes have not forgotten the parent's records, so they go on counting in pages that nobody reads.
    shared.base.granules[0] = private_header;
    measured_pid = 0;
}

void end_probes() {
    const SettingUp timed;
    // A handler may have interrupted the holder of a lock that the probes would wait for.
    const bool may_ask_probes = locks_held == 0;
    if (Thread* thread = current_thread) {
        usage_at_end = read_thread_usage();
        end_off_cpu(*thread);
        for (const Probe& probe : probes())
            if (probe.end_thread != nullptr && may_ask_probes) probe.end_thread(*thread);
        if (thread->call_frame == 0 && may_ask_probes) thread->flush_log();
        note_cpu_time(*thread);
    }
    for (const Probe& probe : probes())
        if (probe.end_process != nullptr && may_ask_probes) probe.end_process();
    // After the probes, which would count this reading as the program's. Most short processes never leave their CPU.
    const bool was_off_cpu =
        current_thread != nullptr && usage_at_end.voluntary_switches + usage_at_end.forced_switches != 0;
    if (was_off_cpu) note_queued_time(*current_thread);
}

// Safe in a signal handler, where programs call `_exit`.
void end_process(int status) {
    if (!is_measured_process() || header().has_exited != 0) return;
    const ReentrancyGuard guard;
    end_probes();
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    channel::Header& facts = header();
    const uint64_t peak = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
    facts.usage = {clock::nanoseconds(usage.ru_utime), clock::nanoseconds(usage.ru_stime), peak,
                   peak > facts.inherited_rss_bytes ? 0 : peak_rss_of_image()};
    facts.exit_code = status & 0xff;
    facts.exited = ticks();
    facts.has_exited.store(1, std::memory_order_release);
    // What is left is killed when a step's last task ends, or the first process of a PID namespace.
    const bool may_kill_collector = !settings.is_nested && facts.collector_outlives_job == 0 &&
                                    (settings.slurm_task == measured_pid || measured_pid == 1);
    const bool must_flush = facts.is_launched != 0 || facts.mpi.has_rank != 0 || may_kill_collector;
    if (must_flush) flush_to_run();
    // A short job might be over, and its run closed, before that collector is ready.
    if (may_kill_collector || (!must_flush && settings.started_collector == measured_pid))
        channel::visit(settings.collector, channel::Handshake::farewell, farewell_timeout_ms);
    if (settings.prints_summary == measured_pid)
        channel::visit(settings.summariser, channel::Handshake::farewell, summary_timeout_ms);
}

// Registered before `main`, so it runs after the program's own handlers and destructors.
void at_exit(int status, void* /*unused*/) {
    if (is_measured_process() && settings.prints_summary == measured_pid) {
        const ReentrancyGuard guard;
        if (ftrylockfile(stdout) == 0) {
            fflush_unlocked(stdout);  // as `exit` is about to, but before the summary
            funlockfile(stdout);
        }
    }
    end_process(status);
}

[[gnu::constructor]] void at_start() {
    PARSCOPE_NEXT(_exit);
    begin_process();
}

}  // namespace

std::span<const Probe> probes() { return {__start_parscope_probes, __stop_parscope_probes}; }

bool is_measured_process() { return shared.base != nullptr && measured_pid == getpid(); }

double rough_tick_ns() { return clock::nanoseconds_per_tick(shared.clock, beginning, 0); }

bool begin_process() {
    if (has_begun.exchange(true)) return is_measured_process();
    const ReentrancyGuard guard;
    if (strcmp(program_invocation_short_name, "parscope") == 0 ||
        strcmp(program_invocation_name, channel::own_shell) == 0 || channel::is_slurm_script() || !read_settings())
        return false;
    shared.clock = clock::best_source();
    beginning = clock::anchor(shared.clock, clock::monotonic);
    const SettingUp timed(beginning.ticks);
    prepare_modules();
    on_exit(at_exit, nullptr);
    pthread_atfork(nullptr, nullptr, [] { on_own_stack(begin_child); });
    const channel::Connection collector = channel::connect_to_collector(settings.job, settings.command, settings.run);
    settings.collector = collector.address;
    if (collector.is_new) settings.started_collector = getpid();
    if (collector.socket >= 0) channel::leave_earlier_collector(collector.address);
    begin_measuring(collector.socket, peak_rss_with_parents());
    return shared.base != nullptr;
}

void prepare_logging() {
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        timer_overhead = clock::timer_overhead(shared.clock);
        budget.nanoseconds_per_tick = clock::nanoseconds_per_tick(shared.clock, beginning, 500 * clock::microsecond);
        budget.started = ticks();
    });
}

void flush_to_run() {
    if (!is_measured_process() || header().collector_outlives_job != 0) return;
    const ReentrancyGuard guard;
    const uint32_t asked = ++header().flush_asked;
    const Nanoseconds deadline = clock::monotonic() + flush_timeout;
    for (uint32_t done = 0; (done = header().flush_done) < asked && clock::monotonic() < deadline;) {
        if (!wake_collector()) return;
        const timespec pause{0, 50 * clock::millisecond};
        syscall(SYS_futex, &header().flush_done, FUTEX_WAIT, done, &pause);
    }
}

}  // namespace parscope::runtime

PARSCOPE_EXPORT void _exit(int __status) {
    parscope::runtime::end_process(__status);
    PARSCOPE_NEXT(_exit)(__status);
    __builtin_unreachable();
}

PARSCOPE_EXPORT void _Exit(int __status) noexcept { _exit(__status); }

// Not `dlopen`, which searches the RUNPATH of its caller.
PARSCOPE_EXPORT int dlclose(void* __handle) noexcept {
    using namespace parscope::runtime;
    const int result = PARSCOPE_NEXT(dlclose)(__handle);
    const KeepErrno keep;
    if (shared.base != nullptr && forget_unloaded_modules()) unloads++;
    return result;
}
