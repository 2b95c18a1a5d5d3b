// What a sample costs on this node besides its handler. Most of that is the kernel's and the hypervisor's, and differs
// tenfold between machines. The collector samples itself as it starts, in a loop that reads the clock.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "error/descriptor.hpp"
#include "record/channel/perf_event.hpp"
#include "record/clock/clock.hpp"
#include "record/collector/sources/source.hpp"
#include "schema/overhead.hpp"

namespace parscope::collector {
namespace {

constexpr int trial_signal = SIGURG;  // a late one does no harm
constexpr size_t trial_samples = 7;

volatile sig_atomic_t trial_signals = 0;

// The median length of those turns of a loop in which a signal came, or 0 if too few came.
Nanoseconds median_stall(void (*turn)()) {
    constexpr Nanoseconds patience = 20 * clock::millisecond;
    std::array<Nanoseconds, trial_samples> stalls{};
    size_t found = 0;
    Nanoseconds earlier = clock::monotonic();
    Nanoseconds last = earlier;
    trial_signals = 0;
    // A signal may come between the reading of the clock and that of the count, so two turns are taken together.
    for (const Nanoseconds end = last + patience; found < stalls.size() && last < end;) {
        turn();
        const bool was_signalled = trial_signals != 0;
        const Nanoseconds now = clock::monotonic();
        if (was_signalled) {
            trial_signals = 0;
            stalls[found++] = now - earlier;
        }
        earlier = was_signalled ? now : last;
        last = now;
    }
    std::ranges::sort(stalls);
    return found == stalls.size() ? stalls[found / 2] : Nanoseconds(0);
}

schema::Stored<schema::SampleStall> measure_stalls() {
    constexpr Nanoseconds period = 200 * clock::microsecond;
    struct sigaction counting {};
    struct sigaction earlier_action {};
    counting.sa_handler = [](int /*number*/) { trial_signals = 1; };
    sigset_t only_this;
    sigset_t earlier_mask;
    sigemptyset(&only_this);
    sigaddset(&only_this, trial_signal);
    sigaction(trial_signal, &counting, &earlier_action);
    pthread_sigmask(SIG_UNBLOCK, &only_this, &earlier_mask);

    schema::Stored<schema::SampleStall> stalls{};
    stalls.by_timer = median_stall([] { raise(trial_signal); });
    const channel::SignallingEvent wanted{
        {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_TASK_CLOCK}}, period, 4 * trial_samples, false, trial_signal};
    if (const Descriptor event{channel::open_event(wanted, static_cast<pid_t>(syscall(SYS_gettid)))})
        stalls.by_event = median_stall([] {});

    pthread_sigmask(SIG_SETMASK, &earlier_mask, nullptr);
    sigaction(trial_signal, &earlier_action, nullptr);
    return stalls;
}

class SampleStallSource : public Source {
public:
    void take(const Snapshot& snapshot) override { snapshot.node.series<schema::SampleStall>() = stalls_; }

private:
    schema::Stored<schema::SampleStall> stalls_ = measure_stalls();
};

}  // namespace

std::unique_ptr<Source> sample_stall_source(const format::Job& /*job*/) {
    return std::make_unique<SampleStallSource>();
}

}  // namespace parscope::collector
