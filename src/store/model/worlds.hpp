// Sorts a run's ranks into worlds, one for each job that was launched.
#pragma once

#include "store/model/run.hpp"

namespace parscope::model {

struct Applicant {
    Process* process = nullptr;
    int rank = 0;
    uint64_t key = 0;         // of its job
    bool is_guessed = false;  // then others of its job may have other keys, and are recognised by size and time
};

// They are in the order of starting, and so will the worlds be.
void form_worlds(Run& run, const std::vector<Applicant>& applicants);

}  // namespace parscope::model
