// The passes over a log, stretch by stretch. Each stretch may be analysed here or by another process, and the results
// are added up in one order either way.
#pragma once

#include "analysis/mpi/waiting/bounds.hpp"
#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

// How the leading process reaches the others.
struct Team {
    // Tells them of the next pass. The last is the replay.
    std::function<void(const std::string& pass)> announce;

    // What another has made of a stretch in that pass. Nothing means that the leader is to do it.
    std::function<std::optional<std::string>(size_t stretch)> fetch;
};

class Division {
public:
    Division(const Run& analysed, const Profile& its_profile, Plan its_plan, const Team* team = nullptr);

    // The leader's part: this, then `begin_replay`, and then each world's replay in turn.
    Alignment align();
    void begin_replay(const std::vector<Shift>& shifts, const std::vector<Nanoseconds>& interval_ends);
    TallySum replay(size_t world, const Tracks& tracks, Losses& losses);

    // Another's part: it takes up what was announced, and then makes what is fetched. Returns whether it is the last.
    bool join(const std::string& announcement);
    std::string analyse(size_t stretch);

    const Run& run;
    const Profile& profile;
    const Plan plan;

    // What all who work on a pass must agree on.
    struct Pass {
        bool is_replay = false;
        std::vector<Shift> shifts;
        std::vector<Nanoseconds> interval_ends;
    };

private:
    void begin(Pass pass);
    Bounds bounds_of(size_t stretch);
    std::vector<Tally> tallies_of(size_t stretch, const Tracks& tracks, Losses& losses) const;

    const Team* team_;
    Pass pass_;
    std::vector<Shift> first_guess_;
    std::map<size_t, Precedences> precedences_;  // by stretch, as far as there is room
    size_t kept_precedences_ = 0;
    size_t next_stretch_ = 0;
};

}  // namespace parscope::analysis
