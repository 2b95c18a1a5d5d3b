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

    // Whether the job has left a core unused in that time.
    bool has_left_one() const { return has_left_one_; }

    // That, and nothing needs it at this moment, since a job may just have set to work.
    bool has_one_now() const;

private:
    int cores_ = 1;
    int64_t node_cpus_;
    Nanoseconds noted_at_ = 0;
    bool has_left_one_ = true;
};

}  // namespace parscope::collector
