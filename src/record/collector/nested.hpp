// A process in a PID namespace below the collector's. It knows itself and its threads by other ids, and the collector
// by none.
#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "record/channel/layout.hpp"
#include "record/channel/rendezvous.hpp"

namespace parscope::collector {

// The collector's ids of a process's threads, by those that it knows.
std::map<int, int> outer_thread_ids(int pid);

class Nested {
public:
    // The header must outlive this.
    Nested(int pid, channel::Nesting nesting, channel::Header& header);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested();

    const channel::Nesting& nesting() const { return nesting_; }

    // The collector's id for one of its threads, or 0 if that has ended unseen.
    int outer_id(int inner_id, bool has_ended);

private:
    void relay_wakes();

    int pid_;
    channel::Nesting nesting_;
    std::atomic<int32_t>& futex_;
    std::map<int, int> outer_ids_;
    std::atomic<bool> must_stop_ = false;
    std::thread relay_;
};

}  // namespace parscope::collector
