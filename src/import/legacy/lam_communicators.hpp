// Which communicator a record of LAM's means. It gives a context, and LAM uses that again once it is free.
#pragma once

#include <map>

#include "import/legacy/lam_file.hpp"

namespace parscope::importing {

// Numbers the communicators of a job, from 1. Two with the same context and members are one, since the second is only
// made after the first is freed.
class LamIdentities {
public:
    uint64_t of(const LamCommunicator& communicator);

private:
    std::map<std::tuple<int32_t, std::vector<Rank>, std::vector<Rank>>, uint64_t> known_;
};

// Follows one process through its records.
class LamContexts {
public:
    struct Known {
        const LamCommunicator* communicator = nullptr;
        uint64_t identity = 0;
        Rank own_rank = 0;

        // In the world, or -1.
        Rank peer(int32_t rank) const;
    };

    LamContexts(const LamProcess& process, Rank rank, LamIdentities& identities);

    // Null if the trace leaves it open.
    const Known* find(int32_t context) const;

    // To be called after each call's record.
    void pass(const LamRecord& record);

private:
    std::map<int32_t, Known> present_;
    std::vector<Known> to_come_;  // the last first
};

}  // namespace parscope::importing
