// Brief routines: a few statements, with no loop, that call only others like them. A test or a call in one would keep
// the innermost loop that calls it from being vectorised. So such a loop calls a copy that only adds to a tally.
#pragma once

#include "record/instrument/calls.hpp"

namespace parscope {

class BriefRoutines {
public:
    explicit BriefRoutines(Unit& unit) : unit_(unit) {}

    // Whether the call needs nothing but tallies.
    bool is_brief(const gcall* call);

    // For such a call, before any routine has been changed. Adds the routines that it tallies, and returns the copy
    // that it is to call, or null if it can stay as it is.
    tree copy_for(const gcall* call, std::set<tree>& tallied);

private:
    struct Routine {
        bool is_brief = false;
        bool is_copied = false;
        tree copy = nullptr;
        std::set<tree> tallied;
    };

    bool is_brief(cgraph_node& node);
    void make_copy(cgraph_node& node, Routine& routine);

    Unit& unit_;
    std::map<tree, Routine> routines_;
};

void remove_call(gcall* call);

}  // namespace parscope
