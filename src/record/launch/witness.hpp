// An idle child of parscope's beside the command, which notices what parscope itself cannot.
#pragma once

#include <csignal>
#include <optional>

#include "error/descriptor.hpp"

namespace parscope::launch {

// Nothing unless the signal was pending. It must be blocked.
std::optional<siginfo_t> take_if_pending(int signal);

class Witness {
public:
    // Signals must be blocked.
    Witness();
    Witness(const Witness&) = delete;
    Witness& operator=(const Witness&) = delete;
    ~Witness();

    pid_t pid() const { return pid_; }

    // A signal for the whole process group or job step reaches the command by itself, and a second one makes `mpirun`
    // give up cleaning. Its receiver cannot tell it from one meant for it alone, but an idle sibling gets only the
    // first.
    bool saw(int signal) const;

    // It is to send this process SIGCONT whenever it finds that the command is not stopped. 0 ends that.
    void wake_me_with(pid_t command) const;

private:
    Descriptor socket_;
    pid_t pid_ = -1;
};

}  // namespace parscope::launch
