#include "record/collector/collector.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <csignal>

#include "record/channel/hash.hpp"
#include "record/channel/rendezvous.hpp"
#include "record/channel/settings.hpp"
#include "record/collector/isolation.hpp"
#include "record/collector/listener.hpp"
#include "record/collector/stack_requests.hpp"
#include "store/format/names.hpp"
#include "store/format/rights.hpp"

namespace parscope::collector {
namespace {

using namespace std::chrono_literals;

// The first perf event on a node stalls its caller for milliseconds. That had better be the collector than a rank.
void open_idle_perf_event() {
    perf_event_attr idle{.type = PERF_TYPE_SOFTWARE, .size = sizeof idle, .config = PERF_COUNT_SW_DUMMY};
    idle.disabled = idle.exclude_kernel = idle.exclude_hv = 1;
    syscall(SYS_perf_event_open, &idle, getpid(), -1, -1, 0);
}

// The signals that end a job are its ranks' business: the collector stays to record how they end.
Descriptor take_signals() {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&signals);
    for (const int number : {channel::wake_signal, SIGTERM}) sigaddset(&signals, number);
    return Descriptor(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

class Collector {
public:
    Collector(const format::Path& log, const std::string& node, const format::Job& job)
        : recorder_(log, node, job), requests_(log) {}

    void serve(bool warms_perf) {
        if (warms_perf) recorder_.symbolizer().queue().perform(open_idle_perf_event);
        listener_.admit(recorder_);
        // Once it is closed, a process that comes must wait for this collector's end.
        while (!listener_.job_is_over() && (recorder_.storage().is_stalled() || !is_done())) {
            const Nanoseconds due = recorder_.keep_up();
            requests_.serve(recorder_);
            wait(due - clock::wall());
        }
        listener_.close();
        do {
            wait(listener_.is_expecting() ? clock::millisecond : Nanoseconds(0));
            recorder_.keep_up();
        } while (!is_done());
        // What the command left running is cut off here.
        recorder_.finish([this] { listener_.reassure_launcher(); });
    }

private:
    bool is_done() {
        if (listener_.job_is_over()) return true;
        if (listener_.has_launcher() || listener_.is_expecting()) return false;
        // The process that started the collector has yet to connect.
        if (clock::monotonic() < first_guest_due_ && !has_had_guests_) return false;
        return std::ranges::all_of(recorder_.processes(), &TrackedProcess::has_ended);
    }

    void wait(Nanoseconds timeout) {
        constexpr Nanoseconds blind_period = 20 * clock::millisecond;
        std::vector<pollfd> polled{{*signals_, POLLIN, 0}, {*alarm_, POLLIN, 0}};
        listener_.add_to(polled);
        for (const TrackedProcess& process : recorder_.processes()) {
            if (process.has_ended()) continue;
            polled.push_back({process.watch(), POLLIN, 0});
            if (process.watch() < 0) timeout = std::min(timeout, blind_period);
        }
        // `poll` may be late by a thousandth of its timeout, and nodes would then not work at the same moments.
        const itimerspec exactly{.it_value = {timeout / int64_t{clock::second}, timeout % clock::second}};
        timerfd_settime(*alarm_, 0, &exactly, nullptr);
        poll(polled.data(), polled.size(),
             static_cast<int>((std::max<Nanoseconds>(timeout, 0) + clock::millisecond - 1) / clock::millisecond));

        bool must_store = false;
        for (signalfd_siginfo signal{}; read(*signals_, &signal, sizeof signal) > 0;)
            must_store |= signal.ssi_signo == SIGTERM;
        must_store |= notice_ends();
        answer_flushes(must_store);
        listener_.answer_farewells(recorder_);
    }

    // Returns whether a rank has died, after which the launcher may kill the collector too.
    bool notice_ends() {
        // Ends are looked for first: a process sends its handshake before it ends, and may do so again after `exec`.
        std::vector<TrackedProcess*> ended;
        std::vector<pollfd> watches;
        for (const TrackedProcess& process : recorder_.processes()) watches.push_back({process.watch(), POLLIN, 0});
        poll(watches.data(), watches.size(), 0);
        auto watch = watches.begin();
        for (TrackedProcess& process : recorder_.processes()) {
            const bool is_readable = (watch++)->revents != 0;
            if (!process.has_ended() && (process.watch() < 0 ? !is_alive(process.pid()) : is_readable))
                ended.push_back(&process);
        }
        listener_.admit(recorder_);
        has_had_guests_ |= !recorder_.processes().empty() || listener_.has_launcher();
        bool rank_died = false;
        for (TrackedProcess* process : ended) {
            rank_died |= process->is_rank() && !process->is_leaving();
            recorder_.end(*process);
        }
        return rank_died;
    }

    // The collector lives for as long as any rank does, so only the last to leave is kept waiting.
    void answer_flushes(bool must_store) {
        std::vector<TrackedProcess*> asking;
        bool is_last = true;
        for (TrackedProcess& process : recorder_.processes()) {
            if (process.asks_flush()) {
                asking.push_back(&process);
                must_store |= process.has_aborted();
            }
            if (process.is_rank() && !process.is_leaving()) is_last = false;
        }
        is_last &= !asking.empty();
        if (must_store || is_last) {
            recorder_.store_now();
            if (is_last) recorder_.find_loops();
            recorder_.name_all(is_last ? 2s : 200ms);
            recorder_.store_now();
            if (!asking.empty()) recorder_.storage().wait_until_stored();
        }
        for (TrackedProcess* process : asking) process->answer_flush();
    }

    Descriptor signals_ = take_signals();
    Descriptor alarm_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
    Listener listener_{Descriptor(channel::listening_descriptor)};
    Recorder recorder_;
    StackRequests requests_;
    Nanoseconds first_guest_due_ = clock::monotonic() + 2 * clock::second;
    bool has_had_guests_ = false;
};

// A node may have several collectors at one time, for steps of Slurm or for containers. The very first makes the node's
// log. Each later one takes the first free log of its network namespace, and keeps that for as long as it holds a
// socket, which is until it ends.
format::Path take_log(const format::Path& run, const std::string& node, const std::string& key) {
    format::Path first = format::node_log(run, node);
    if (Descriptor(open(first.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, format::run_file_mode)) ||
        errno != EEXIST)
        return first;
    for (int number = 1;; number++) {
        const std::string part = fmt::format("{:x}-{}", channel::namespace_of("net"), number);
        if (channel::listen_at(channel::address_named(key.c_str(), part.c_str())) >= 0 || errno != EADDRINUSE)
            return format::further_log(run, node, part);
    }
}

}  // namespace

std::string rendezvous_key(const format::Job& job, const format::Path& run) {
    return fmt::format(
        "{:016x}",
        channel::mix(channel::mix_text(channel::mix_text(0, job.key.c_str()), run.filename().c_str()), job.started_ns));
}

void collect(const std::filesystem::path& folder) {
    const format::Path run = absolute(folder);
    isolate_process();
    const std::optional<format::JobFile> file = format::read_job(run);
    // A process that was left running may have started this, after its run was finished, removed or replaced.
    if (!file || file->end ||
        !channel::is_collectors_socket(channel::listening_descriptor, rendezvous_key(file->job, run).c_str()))
        return;
    std::array<char, 128> node{};
    channel::node_name(node.data(), node.size());
    const format::Path log = take_log(run, node.data(), rendezvous_key(file->job, run));
    Collector collector(log, node.data(), file->job);
    collector.serve(file->job.is_around && file->job.rate != 0U && getenv(channel::sampler_variable) == nullptr);
    // Not by way of destructors: the launcher waits, and so may the symbolizer.
    _exit(0);
}

}  // namespace parscope::collector
