// The collector's socket, where processes hand over their memory.
#pragma once

#include <poll.h>

#include "record/collector/recorder.hpp"

namespace parscope::collector {

class Listener {
public:
    explicit Listener(Descriptor socket) : socket_(std::move(socket)) {}

    void add_to(std::vector<pollfd>& polled) const;

    // Takes in every process that has come. It never waits.
    void admit(Recorder& recorder);

    // When the last task of this collector's step exits, or the first process of its PID namespace, the rest are about
    // to be killed. So all processes are taken for ended, and the collector can end first. Otherwise those that wait
    // for that may go.
    void answer_farewells(Recorder& recorder);

    // Refuses those that come later, which then wait for this collector to end and start another.
    void close();

    // Whether a process has connected and is about to send its handshake.
    bool is_expecting() const { return !visitors_.empty(); }

    // The launcher here is `parscope run` around the job. It says when the job is over, and then waits for the
    // collector's end of the connection to close.
    bool has_launcher() const { return launcher_ && !job_is_over_ && !launcher_is_gone_; }
    bool job_is_over() const { return job_is_over_; }

    // Tells a launcher that waits that the collector is still at work.
    void reassure_launcher() const;

private:
    struct Visitor {
        Descriptor socket;
        int pid;
    };

    bool hear(Visitor& visitor, Recorder& recorder);

    Descriptor socket_;
    std::vector<Visitor> visitors_;
    std::vector<Descriptor> leaving_;
    int step_daemon_ = 0;  // the parent of that step's tasks
    Descriptor launcher_;
    bool launcher_is_gone_ = false;
    bool job_is_over_ = false;
    bool namespace_is_over_ = false;
    bool is_closed_ = false;
};

}  // namespace parscope::collector
