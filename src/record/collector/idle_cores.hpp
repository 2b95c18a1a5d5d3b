// Tells whether the collector can work without taking a core from the job.
#pragma once

#include "store/format/messages.hpp"

namespace parscope::collector {

class IdleCores {
public:
    // `cores` as in format::Node. A rank is slowed by work on its core's other hardware thread too.
    explicit IdleCores(const std::vector<uint32_t>& cores);

    // The CPU time that the job's processes have used since the last call.
    void note(Nanoseconds used, Nanoseconds now);

    // That of a process that has ended, since it was last counted. It goes with the next call.
    void note_ended(Nanoseconds used) { used_by_ended_ += used; }

    // How much more could have run in that time, with half a core still unused.
    Nanoseconds spare_time() const { return spare_time_; }
    bool has_left_one() const { return spare_time_ > 0; }

    // That, and nothing needs it at this moment, since a job may just have set to work.
    bool has_one_now() const;

private:
    int cores_ = 1;
    int64_t node_cpus_;
    Nanoseconds noted_at_ = 0;
    Nanoseconds used_by_ended_ = 0;
    Nanoseconds spare_time_ = 1;
};

}  // namespace parscope::collector
