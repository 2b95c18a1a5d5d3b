// Runs a sweep's trials under `parscope run`, one at a time, and sees that nothing of one is left to disturb the next.
#pragma once

#include <csignal>

#include "cli/sweep/plan.hpp"

namespace parscope::cli {

class TrialLauncher {
public:
    struct Ending {
        int exit_code = 0;
        bool was_cut = false;  // its time was up
    };

    // From here on, a signal that would end this process only ends the trial.
    TrialLauncher();
    TrialLauncher(const TrialLauncher&) = delete;
    TrialLauncher& operator=(const TrialLauncher&) = delete;
    ~TrialLauncher();

    // All that it prints goes into `output`, which is a new file.
    Ending run(const TrialLaunch& launch, const format::Path& run, const format::Path& output,
               std::optional<double> seconds);

    // The signal that has asked the sweep to stop, or 0.
    int interruption();

private:
    pid_t start(const TrialLaunch& launch, const format::Path& run, const format::Path& output) const;

    // Whether such a signal has come in that time. It returns early for that, and when a child ends.
    bool is_interrupted_within(long milliseconds);

    sigset_t awaited_{};
    sigset_t users_mask_{};
    off_t input_start_;  // negative unless standard input is a file, which each trial can read anew
    int interruption_ = 0;
};

}  // namespace parscope::cli
