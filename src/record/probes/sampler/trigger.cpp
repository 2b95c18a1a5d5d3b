#include "record/probes/sampler/trigger.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "record/channel/settings.hpp"
#include "record/probes/sampler/sample_signal.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/thread.hpp"

namespace parscope::sampler {
namespace {

constexpr uint32_t batch = 128;
constexpr uint32_t counter_batch = 32;
constexpr EventCode task_clock{PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_TASK_CLOCK}};

// The calling thread's time in user mode, for which libc has no name. It advances only at a tick that interrupts user
// mode, so its timer is never due during a system call. A signal that waited for the call's end would turn a restart,
// as after a stop, into EINTR.
constexpr clockid_t user_time = -3;

// An event with a shorter period could fire again while it is being replaced.
constexpr Nanoseconds min_delay = 50 * clock::microsecond;

struct Sources {
    Nanoseconds tick = 0;  // CPU timers are looked at only this often
    bool timer_spares_sleeps = false;
    bool use_timer = false;
    bool use_counter = false;
    EventCode counter;
};
constinit Sources sources;

// Such a CPU counts user time exactly, and may find the timer due in the kernel.
bool may_have_tickless_cpus() {
    const long file = syscall(SYS_openat, AT_FDCWD, "/sys/devices/system/cpu/nohz_full", O_RDONLY | O_CLOEXEC);
    if (file < 0) return errno != ENOENT || syscall(SYS_faccessat, AT_FDCWD, "/sys/devices/system/cpu", F_OK) != 0;
    char list[32] = {};
    const long size = syscall(SYS_read, file, list, sizeof list - 1);
    syscall(SYS_close, file);
    return size < 0 || strpbrk(list, "0123456789") != nullptr;
}

// From Linux 5.16, on both architectures, a CPU timer signals only on the way back to user mode.
bool is_recent_kernel() {
    utsname system{};
    uname(&system);
    char* rest = nullptr;
    const long major = strtol(system.release, &rest, 10);
    return major > 5 || (major == 5 && strtol(rest + 1, nullptr, 10) >= 16);
}

Nanoseconds in_whole_ticks(Nanoseconds period) {
    return std::max<int64_t>(1, (period + sources.tick / 2) / sources.tick) * sources.tick;
}

// Enough that the handler's own events, and a page fault that the signal makes start again, do not set it off.
int64_t min_period(const EventCode& code) {
    if (code.type != PERF_TYPE_SOFTWARE) return 20'000;
    const bool is_clock = code.config[0] == PERF_COUNT_SW_TASK_CLOCK || code.config[0] == PERF_COUNT_SW_CPU_CLOCK;
    return is_clock ? int64_t{2 * min_delay} : 16;
}

}  // namespace

void prepare_triggers(const std::optional<EventCode>& counter) {
    timespec tick{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    sources.tick = std::max(Nanoseconds(tick.tv_nsec), clock::millisecond);
    sources.timer_spares_sleeps = is_recent_kernel() || !may_have_tickless_cpus();
    const char* asked = getenv(channel::sampler_variable);
    sources.use_timer = asked != nullptr && strcmp(asked, "timer") == 0;
    sources.use_counter = counter.has_value();
    if (counter) sources.counter = *counter;
}

bool is_from_trigger(const siginfo_t& signal) {
    // An event's last signal is POLL_HUP.
    return signal.si_code == POLL_IN || signal.si_code == POLL_HUP ||
           (signal.si_code == SI_TIMER && signal.si_value.sival_ptr == &sources);
}

bool Trigger::set_timer(Nanoseconds first, Nanoseconds interval) {
    if (timer_ < 0) {
        sigevent event{.sigev_value = {.sival_ptr = &sources}, .sigev_signo = sample_signal};
        event.sigev_notify = SIGEV_THREAD_ID;
        event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
        int timer = -1;
        if (syscall(SYS_timer_create, user_time, &event, &timer) != 0) return false;
        timer_ = timer;
    }
    const itimerspec times{{interval / clock::second, interval % clock::second},
                           {first / clock::second, first % clock::second}};
    return syscall(SYS_timer_settime, timer_, 0, &times, nullptr) == 0;
}

void Trigger::delete_timer() {
    if (timer_ >= 0) syscall(SYS_timer_delete, timer_);
    timer_ = -1;
}

void Trigger::enter(Stage stage, int64_t period) {
    stage_ = stage;
    period_ = period;
    left_ = stage == Stage::by_counter ? counter_batch : stage == Stage::first_period ? 1 : batch;
}

// The timer goes off at the first tick after it is due.
bool Trigger::start_timer(Stage stage) {
    const Nanoseconds period = in_whole_ticks(pace_.period());
    since_ = std::exchange(is_newborn_, false) ? Nanoseconds(0) : clock::thread_cpu_time();
    tick_weight_.restart();
    if (!set_timer((pace_.draw(period / sources.tick) - 1) * sources.tick + clock::microsecond, period)) return false;
    enter(stage, period);
    return true;
}

bool Trigger::start_first_period(Nanoseconds delay) {
    const Nanoseconds period = pace_.period();
    if (!event_.open(task_clock, std::max(delay + pace_.draw(period), min_delay), 1)) return false;
    delete_timer();
    enter(Stage::first_period, period);
    return true;
}

void Trigger::fall_back() {
    event_.close();
    if (!start_timer(Stage::by_timer)) stop();
}

void Trigger::begin_thread(bool is_main) {
    pace_.begin();
    switches_ = {};
    calls_ = {};
    is_newborn_ = !is_main;
}

void Trigger::start() {
    if (sources.use_counter) {
        const int64_t period = min_period(sources.counter);
        since_ = clock::thread_cpu_time();
        if (event_.open(sources.counter, period, 2 * counter_batch)) enter(Stage::by_counter, period);
    } else if (!((sources.use_timer || sources.timer_spares_sleeps) &&
                 start_timer(sources.use_timer ? Stage::by_timer : Stage::opening))) {
        if (sources.use_timer || !start_first_period(0)) fall_back();
    }
}

void Trigger::stop() {
    event_.close();
    delete_timer();
    stage_ = Stage::stopped;
}

// This and the next return the weight of the sample between two batches: half of the period on either side.
Nanoseconds Trigger::renew_event() {
    const Nanoseconds before(period_);
    const Nanoseconds period(pace_.vary(pace_.period()));
    if (event_.open(task_clock, period, renewal_.plan(pace_.period()))) {
        enter(Stage::by_event, period);
        return (before + period) / 2;
    }
    fall_back();
    return before;
}

Nanoseconds Trigger::renew_timer() {
    const Nanoseconds before(period_);
    const Nanoseconds period = in_whole_ticks(Nanoseconds(pace_.vary(pace_.period())));
    const bool changes = period != before && set_timer(period - sources.tick / 2, period);
    enter(Stage::by_timer, changes ? period : before);
    return (before + period_) / 2;
}

// The timer cannot keep up a rate above the tick's, so one that was asked for stays with the event. Ranks that keep in
// step each wait for all the others' samples, so those that are many, or meet very often, take the shorter stall.
bool Trigger::must_step_down() {
    if (sources.use_timer || !sources.timer_spares_sleeps || is_fixed_below(sources.tick)) return false;
    constexpr int32_t many_ranks = 64;
    const int32_t ranks = runtime::header().mpi.size;
    if (ranks >= many_ranks) return true;
    if (ranks > 1) calls_.measure(runtime::current_thread->log.events(), Nanoseconds(period_));
    switches_.measure();
    return switches_.is_high() || calls_.is_high();
}

// Returns the sample's weight. Whatever refused an event may have passed by the end of a batch: the collector may only
// have been slow.
Nanoseconds Trigger::after_timer(Nanoseconds cpu) {
    const Nanoseconds period(period_);
    const bool was_stepped_down = switches_.is_high();
    const bool is_stepped_down = must_step_down();
    left_--;
    if (stage_ == Stage::opening) {
        // An event costs more than a brief thread's whole life, so the thread must first have outlived a sample or two.
        const Nanoseconds age = cpu - since_;
        if (age >= std::min(2 * pace_.period(), sources.tick)) {
            const Nanoseconds covered = period * (batch - left_);
            if (!is_stepped_down && start_first_period(std::clamp<Nanoseconds>(covered - age, 0, period)))
                return period;
            stage_ = Stage::by_timer;
        }
    } else if (!sources.use_timer && !is_stepped_down && (was_stepped_down || left_ == 0)) {
        if (start_first_period(period / 2)) return period;
    }
    return left_ == 0 ? renew_timer() : period;
}

// Aims at the rate that time would be sampled at. A burst of events soon lengthens the period, by up to 16 times.
void Trigger::renew_counter() {
    const Nanoseconds now = clock::thread_cpu_time();
    const Nanoseconds elapsed = std::max<Nanoseconds>(now - since_, 1);
    since_ = now;
    pace_.age_by(elapsed);
    const double factor = static_cast<double>(pace_.period()) * counter_batch / static_cast<double>(elapsed);
    const auto wanted = static_cast<int64_t>(static_cast<double>(period_) * std::clamp(factor, 0.25, 16.0));
    const int64_t period = pace_.vary(std::max(wanted, min_period(sources.counter)));
    enter(Stage::by_counter, period);
    if (!event_.open(sources.counter, period, 2 * counter_batch)) stop();
}

uint64_t Trigger::fire(const siginfo_t& signal) {
    const bool expects_timer = stage_ == Stage::opening || stage_ == Stage::by_timer;
    if (stage_ == Stage::stopped || expects_timer != (signal.si_code == SI_TIMER)) return 0;
    int64_t weight = period_;
    if (stage_ == Stage::by_counter) {
        if (--left_ == 0) renew_counter();
        return weight;
    }
    if (expects_timer) {
        weight = period_ * signal.si_overrun;
        const Nanoseconds cpu = clock::thread_cpu_time();
        weight += after_timer(cpu);
        weight = tick_weight_.scaled(Nanoseconds(weight), cpu);
    } else if (must_step_down() && start_timer(Stage::by_timer)) {
        event_.close();
        weight /= 2;  // the timer stands for all that follows
    } else if (stage_ == Stage::first_period || renewal_.is_due()) {
        weight = renew_event();
    }
    pace_.age_by(Nanoseconds(weight));
    return weight;
}

schema::Sampling Trigger::sampling() const {
    if (stage_ == Stage::stopped) return schema::Sampling::off;
    if (stage_ == Stage::by_counter) return schema::Sampling::counter;
    return stage_ == Stage::by_timer ? schema::Sampling::user_timer : schema::Sampling::perf_event;
}

}  // namespace parscope::sampler
