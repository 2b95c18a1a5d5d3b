// What a sample of the CPU timer stands for. The timer counts ticks, and a thread that runs in short turns need not
// meet its share of them: on a busy CPU it starts just after one, and has left by the next. So the weight is scaled by
// how the exact CPU time compares with what the ticks have counted. Safe in a signal handler.
#pragma once

#include "record/clock/clock.hpp"

namespace parscope::sampler {

// The calling thread's.
class TickWeight {
public:
    // A timer's first sample goes by the brief threads that have ended, and later ones by the time since the last.
    void restart() { counted_ = 0; }
    Nanoseconds scaled(Nanoseconds weight, Nanoseconds cpu);

private:
    Nanoseconds cpu_ = 0;
    Nanoseconds counted_ = 0;
};

// The calling thread ends, with this much CPU time.
void learn_from_thread(Nanoseconds cpu);

}  // namespace parscope::sampler
