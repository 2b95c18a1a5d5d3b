// The code that is added to the program. src/record/probes/regions/instrumented.cpp is its other side. To begin a
// routine or loop it is this, where `slots` is the thread's own, and `calls` is null without parscope:
//
//     token = 0;
//     if (calls != nullptr)
//         if (slots[i].counter == nullptr || ++*slots[i].counter * factor < slots[i].sample_below)
//             token = calls->enter(&site, &slots);
//
// A constructor sets `calls`, so code that runs before relocation, or before threads have variables, touches no more.
#pragma once

#include "record/instrument/choice.hpp"

namespace parscope {

// A place in the current function where code is added: the end of a block that leads to just one other.
class Cursor {
public:
    static Cursor on(edge way);
    static Cursor before(gimple* statement);
    static Cursor after(gimple* statement);

    void add(gimple* statement);
    void assign(tree to, tree value) { add(gimple_build_assign(to, value)); }

    // These return a new variable.
    tree load(tree value);
    tree compute(tree_code operation, tree first, tree second);

    // The place for what is done only if `value` is not zero. This cursor moves on to after that.
    Cursor unless_zero(tree value);

    // Goes on there instead. Nothing more can be added.
    void jump_to(basic_block next) { redirect_edge_succ(single_succ_edge(block_), next); }

private:
    explicit Cursor(basic_block block) : block_(block) {}

    basic_block block_;
};

// What the file that is being compiled has of its own.
class Unit {
public:
    Unit();

    void enter(Cursor& cursor, const Source& source, tree token);
    void leave(Cursor& cursor, tree token);

    // Whether there is nothing to leave, or the probe has marked the token as that of a deep recursion.
    static tree may_leave_early(Cursor& cursor, tree token);

    // Gives `token` the value that leaves whatever begins from here on.
    void note_depth(Cursor& cursor, tree token);

    // For calls that are counted with no test, and handed over later.
    void tally(Cursor& cursor, const Source& source);
    void hand_over(Cursor& cursor, const Source& source);

    // Defines its variables, and the constructor that looks for parscope.
    void finish();

private:
    struct Site {
        Source source;
        size_t slot;
        tree variable;
        tree tally;
    };

    Site& site_of(const Source& source);
    tree counter_of(Cursor& cursor, const Site& site);
    Cursor if_measured(Cursor& cursor, tree& calls);
    static void call(Cursor& cursor, tree calls, size_t place, tree type, tree result,
                     const std::vector<tree>& arguments);

    tree count_type_;
    tree counter_type_;
    tree calls_;
    tree slots_;
    bool is_used_ = false;
    std::map<uint64_t, Site> sites_;
};

}  // namespace parscope
