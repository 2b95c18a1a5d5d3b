#include "record/instrument/tail_calls.hpp"

#include "record/instrument/markers.hpp"

namespace parscope {
namespace {

constexpr int max_tail = 64;

bool is_code(const gimple* statement) {
    return !is_gimple_debug(statement) && gimple_code(statement) != GIMPLE_LABEL &&
           gimple_code(statement) != GIMPLE_PREDICT && gimple_code(statement) != GIMPLE_NOP;
}

gimple_stmt_iterator following(gimple* statement) {
    gimple_stmt_iterator at = gsi_for_stmt(statement);
    gsi_next(&at);
    return at;
}

// As in `return n + f(n - 1)` or `return n == 0 || f(n - 1)`, which the optimiser makes into jumps too.
bool only_makes_result(gimple* statement) {
    if (gimple_code(statement) == GIMPLE_COND || gimple_code(statement) == GIMPLE_RETURN) return true;
    if (!is_gimple_assign(statement)) return false;
    tree changed = get_base_address(gimple_assign_lhs(statement));
    return gimple_clobber_p(statement) || TREE_CODE(changed) == SSA_NAME ||
           (DECL_P(changed) && !is_global_var(changed));
}

bool only_unwinds(function* routine, gimple* statement) {
    if (auto* call = dyn_cast<gcall*>(statement)) return marker_in(call).what == Marks::unwinding;
    return gimple_clobber_p(statement) ||
           (gimple_code(statement) == GIMPLE_RESX && lookup_stmt_eh_lp_fn(routine, statement) >= 0);
}

// Whether every way from a call out of its routine is short, and does nothing that a jump would miss.
bool is_tail(function* routine, basic_block block, gimple_stmt_iterator at, bool is_unwinding, int& budget) {
    for (; !gsi_end_p(at); gsi_next(&at)) {
        gimple* statement = gsi_stmt(at);
        if (!is_code(statement)) continue;
        const bool is_idle = is_unwinding
                                 ? only_unwinds(routine, statement)
                                 : only_makes_result(statement) && lookup_stmt_eh_lp_fn(routine, statement) == 0;
        if (!is_idle || (!gimple_clobber_p(statement) && --budget < 0)) return false;
    }
    for (unsigned i = 0; i < EDGE_COUNT(block->succs); i++) {
        edge way = EDGE_SUCC(block, i);
        if (way->dest->index == EXIT_BLOCK) continue;
        if ((way->flags & EDGE_ABNORMAL) != 0 || --budget < 0 ||
            !is_tail(routine, way->dest, gsi_start_bb(way->dest), is_unwinding || (way->flags & EDGE_EH) != 0, budget))
            return false;
    }
    return is_unwinding || EDGE_COUNT(block->succs) != 0;
}

std::vector<gcall*> tail_calls_in(function* routine) {
    std::vector<gcall*> calls;
    if (routine->calls_setjmp || routine->has_nonlocal_label) return calls;
    for_each_call(routine, [&](gcall* call) {
        int budget = max_tail;
        if (!gimple_call_internal_p(call) && !gimple_call_noreturn_p(call) && marker_in(call).what == Marks::nothing &&
            is_tail(routine, gimple_bb(call), following(call), false, budget))
            calls.push_back(call);
    });
    return calls;
}

// A pointer, or a routine of another file, may lead anywhere.
bool may_lead_to(tree routine, const gcall* call, std::set<tree>& seen) {
    tree callee = gimple_call_fndecl(call);
    if (callee == nullptr || callee == routine) return true;
    if (!seen.insert(callee).second) return false;
    function* body = DECL_STRUCT_FUNCTION(callee);
    if (body == nullptr || body->cfg == nullptr) return is_programs(callee);
    const std::vector<gcall*> calls = tail_calls_in(body);
    return std::any_of(calls.begin(), calls.end(), [&](const gcall* next) { return may_lead_to(routine, next, seen); });
}

// Copies a call and what follows it, as far as the returns.
class Twin {
public:
    basic_block copy(basic_block block, gimple_stmt_iterator at) {
        // Ways that meet must meet in the copy too, or the optimiser does not see that they return the call's result.
        if (blocks_.count(block) != 0) return blocks_[block];
        basic_block made = blocks_[block] = create_empty_bb(EXIT_BLOCK_PTR_FOR_FN(cfun)->prev_bb);
        if (current_loops != nullptr) add_bb_to_loop(made, current_loops->tree_root);
        gimple_stmt_iterator end = gsi_last_bb(made);
        for (; !gsi_end_p(at); gsi_next(&at))
            if (is_code(gsi_stmt(at))) gsi_insert_after(&end, copy(gsi_stmt(at)), GSI_NEW_STMT);
        for (unsigned i = 0; i < EDGE_COUNT(block->succs); i++) {
            edge way = EDGE_SUCC(block, i);
            if ((way->flags & EDGE_EH) != 0) continue;
            basic_block next = way->dest->index == EXIT_BLOCK ? way->dest : copy(way->dest, gsi_start_bb(way->dest));
            make_edge(made, next, way->flags)->probability = way->probability;
        }
        return made;
    }

private:
    gimple* copy(gimple* statement) {
        gimple* made = gimple_copy(statement);
        // The call may be where an exception ends the program.
        const int handler = lookup_stmt_eh_lp(statement);
        if (handler < 0) add_stmt_to_eh_lp(made, handler);
        tree changed = gimple_get_lhs(statement);
        if (changed != nullptr && TREE_CODE(changed) == SSA_NAME) names_[changed] = create_tmp_reg(TREE_TYPE(changed));
        const auto rename = [](tree* operand, int* /*goes_deeper*/, void* names) -> tree {
            const auto found = static_cast<Names*>(names)->find(*operand);
            if (found != static_cast<Names*>(names)->end()) *operand = found->second;
            return nullptr;
        };
        for (unsigned i = 0; i < gimple_num_ops(made); i++) walk_tree(gimple_op_ptr(made, i), rename, &names_, nullptr);
        return made;
    }

    // Some temporaries may be assigned in one place only, even this early.
    using Names = std::map<tree, tree>;
    Names names_;
    std::map<basic_block, basic_block> blocks_;
};

}  // namespace

std::vector<gcall*> recursive_tail_calls(tree routine) {
    std::vector<gcall*> calls;
    if (opt_for_fn(routine, optimize) == 0 || opt_for_fn(routine, flag_optimize_sibling_calls) == 0) return calls;
    for (gcall* call : tail_calls_in(DECL_STRUCT_FUNCTION(routine))) {
        std::set<tree> seen;
        if (may_lead_to(routine, call, seen)) calls.push_back(call);
    }
    return calls;
}

void add_twin(gcall* call, tree token, Unit& unit) {
    Cursor before = Cursor::before(call);
    Cursor early = before.unless_zero(Unit::may_leave_early(before, token));
    unit.leave(early, token);
    early.jump_to(Twin().copy(gimple_bb(call), gsi_for_stmt(call)));
}

}  // namespace parscope
