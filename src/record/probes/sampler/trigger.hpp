// What signals a thread when a sample is due, and how much each sample stands for. Every moment of a thread's CPU time
// has the same expected weight, however short the thread's life:
//
// 1. A CPU timer takes a sample or two in the thread's first ticks. It is cheap, and many threads get no further.
// 2. A perf event takes one at a random moment of the next period.
// 3. Perf events take the rest, in batches that each have a period of their own.
//
// The timer goes on instead where perf events are refused, while the thread is switched often, and where its stall
// would hold up other ranks. Both count only the time in user mode.
#pragma once

#include <csignal>
#include <optional>

#include "record/channel/layout.hpp"
#include "record/probes/sampler/pace.hpp"
#include "record/probes/sampler/perf_event.hpp"
#include "record/probes/sampler/renewal.hpp"
#include "record/probes/sampler/tick_weight.hpp"

namespace parscope::sampler {

// `counter`, if given, is sampled on in place of time.
void prepare_triggers(const std::optional<EventCode>& counter);

bool is_from_trigger(const siginfo_t& signal);

// Each call is made on the thread concerned, with all signals blocked, and may be in a signal handler.
class Trigger {
public:
    void begin_thread(bool is_main);
    void start();
    void stop();
    bool may_linger() const { return event_.may_linger(); }

    // Sets up the next sample, and returns the weight of this one, or 0 if none was due.
    uint64_t fire(const siginfo_t& signal);

    schema::Sampling sampling() const;

private:
    enum class Stage : uint8_t { stopped, opening, first_period, by_event, by_timer, by_counter };

    bool set_timer(Nanoseconds first, Nanoseconds interval);
    void delete_timer();
    bool start_first_period(Nanoseconds delay);
    bool start_timer(Stage stage);
    void enter(Stage stage, int64_t period);
    void fall_back();
    Nanoseconds renew_event();
    Nanoseconds renew_timer();
    Nanoseconds after_timer(Nanoseconds cpu);
    bool must_step_down();
    void renew_counter();

    Stage stage_ = Stage::stopped;
    int64_t period_ = 0;  // in nanoseconds, or in a counter's events
    uint32_t left_ = 0;   // samples in this batch
    Nanoseconds since_ = 0;
    bool is_newborn_ = false;  // it has had no CPU time to speak of
    int timer_ = -1;
    Pace pace_;
    Renewal renewal_;
    SwitchRate switches_;
    CallRate calls_;
    TickWeight tick_weight_;
    PerfEvent event_;
};

}  // namespace parscope::sampler
