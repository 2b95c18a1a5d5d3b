// Goes through a log in rounds, time slice by time slice: a few rounds set the clocks, and the last, the replay, finds
// the waiting. Each slice may be analysed here or by another process, and the results are added up in one order either
// way.
#pragma once

#include "analysis/mpi/waiting/bounds.hpp"
#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

// How the leading process reaches the others. By default there are none.
struct Workers {
    // Tells them of the next round.
    std::function<void(const std::string& round)> announce = [](const std::string&) {};

    // What another has made of a slice in that round. Nothing means that the leader is to do it.
    std::function<std::optional<std::string>(size_t slice)> fetch = [](size_t) { return std::nullopt; };

    bool are_others = false;
};

class Partition {
public:
    Partition(const Run& analysed, const Profile& its_profile, Plan its_plan, Workers workers = {});

    // The leader calls this, then `begin_replay`, and then each world's replay in turn.
    Alignment align();
    void begin_replay(const std::vector<Shift>& shifts, const std::vector<Nanoseconds>& interval_ends);
    SliceSum replay(size_t world, const Tracks& tracks);

    // Any other worker joins each announced round, which says whether it is the last, and analyses its own slices.
    bool join(const std::string& announcement);
    std::string analyse(size_t slice);

    const Run& run;
    const Profile& profile;
    const Plan plan;

    // What all who work on a round must agree on.
    struct Round {
        bool is_replay = false;
        std::vector<Shift> shifts;
        std::vector<Nanoseconds> interval_ends;
    };

private:
    void begin(Round round);
    Bounds bounds_of(size_t slice);
    SliceResult result_of(size_t slice, const Tracks& tracks) const;

    Workers workers_;
    Round round_;
    std::vector<Shift> first_guess_;
    std::map<size_t, Precedences> precedences_;  // by slice, as far as there is room
    size_t kept_precedences_ = 0;
    size_t next_slice_ = 0;
};

}  // namespace parscope::analysis
