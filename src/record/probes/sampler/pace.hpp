// How much CPU time lies between samples.
#pragma once

#include "record/clock/clock.hpp"

namespace parscope::sampler {

// For a thread that has run for `age`: 1 kHz for a short program's sake, then 250 Hz, then 100 Hz, and from 160 s on
// a rate that falls as 1/age. Three days come to about 135,000 samples.
constexpr Nanoseconds falling_period(Nanoseconds age) {
    if (age < 100 * clock::millisecond) return clock::millisecond;
    if (age < 5 * clock::second) return 4 * clock::millisecond;
    return age < 160 * clock::second ? 10 * clock::millisecond : age / 16'000;
}

// Reads the rate that was asked for. False if it is 0.
bool read_rate();

// Whether a rate was asked for with a shorter period than this.
bool is_fixed_below(Nanoseconds period);

// How often the calling thread leaves its CPU. A perf event's clock is stopped and started each time, which takes up to
// 10 microseconds on a virtual machine.
class SwitchRate {
public:
    void measure();
    bool is_high() const { return is_high_; }

private:
    Nanoseconds cpu_ = 0;  // these two at the last verdict
    int64_t switches_ = 0;
    bool is_high_ = false;
};

// Whether a rank's thread has lately made MPI calls every few tens of microseconds, and so keeps in step with others.
class CallRate {
public:
    // At each sample. `calls` are all so far.
    void measure(uint64_t calls, Nanoseconds period);
    bool is_high() const { return busy_periods_ == enough_periods; }

private:
    static constexpr int enough_periods = 8;

    uint64_t calls_ = 0;
    int busy_periods_ = 0;  // in a row
};

// One thread's.
class Pace {
public:
    void begin();
    void age_by(Nanoseconds time);
    Nanoseconds period() const;

    // From 1 to `limit`.
    int64_t draw(int64_t limit);

    // 3% to 10% longer or shorter, so that samples stay in step with no period of the program's, least of all a round
    // one.
    int64_t vary(int64_t period);

private:
    Nanoseconds age_ = 0;
    uint64_t random_ = 0;
};

}  // namespace parscope::sampler
