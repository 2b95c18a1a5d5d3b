// How much of a huge run a reader works through before it answers with estimates.
#pragma once

namespace parscope::analysis {

// It is turned into amounts of work by fixed rates, so that the answer does not depend on the machine or its load.
struct WorkLimit {
    double seconds = 20;

    // What PARSCOPE_PATIENCE says, if it is set. Throws if that is no number.
    static WorkLimit of_user();
};

}  // namespace parscope::analysis
