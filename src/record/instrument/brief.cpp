#include "record/instrument/brief.hpp"

#include "record/instrument/markers.hpp"
#include "record/instrument/resolvers.hpp"

namespace parscope {
namespace {

constexpr int max_statements = 200;

// Null unless the call is sure to reach a body that is in this file.
cgraph_node* callee_of(const gcall* call) {
    tree callee = gimple_call_fndecl(call);
    cgraph_node* node = callee != nullptr ? cgraph_node::get(callee) : nullptr;
    if (node == nullptr || is_resolved(*node)) return nullptr;
    const bool is_exported =
        flag_shlib != 0 && flag_semantic_interposition != 0 && DECL_VISIBILITY(callee) == VISIBILITY_DEFAULT;
    if (TREE_PUBLIC(callee) && !DECL_COMDAT(callee) && !DECL_DECLARED_INLINE_P(callee) &&
        (DECL_WEAK(callee) || is_exported))
        return nullptr;
    node = node->ultimate_alias_target();
    return node->has_gimple_body_p() ? node : nullptr;
}

// Such as `sqrt`, which sets `errno` and so is not pure.
bool is_arithmetic(const gcall* call) {
    if (gimple_call_internal_p(call)) return true;
    tree callee = gimple_call_fndecl(call);
    if (callee == nullptr || DECL_BUILT_IN_CLASS(callee) == NOT_BUILT_IN) return false;
    return (gimple_call_flags(call) & (ECF_CONST | ECF_PURE)) != 0 || FLOAT_TYPE_P(gimple_call_return_type(call));
}

}  // namespace

void remove_call(gcall* call) {
    gimple_stmt_iterator at = gsi_for_stmt(call);
    gsi_remove(&at, true);
}

bool BriefRoutines::is_brief(const gcall* call) {
    if (marker_in(call).what != Marks::nothing || is_arithmetic(call)) return true;
    cgraph_node* callee = callee_of(call);
    return callee != nullptr && is_brief(*callee);
}

// While it is being looked at it is not, so neither is one that calls itself.
bool BriefRoutines::is_brief(cgraph_node& node) {
    const auto added = routines_.emplace(node.decl, Routine{});
    if (!added.second) return added.first->second.is_brief;
    function* body = DECL_STRUCT_FUNCTION(node.decl);
    if (body == nullptr || body->cfg == nullptr || body->stdarg || node.offloadable ||
        !tree_versionable_function_p(node.decl) || has_attribute(node.decl, "target_clones") ||
        has_attribute(node.decl, "naked") || number_of_loops(body) > 1)
        return false;
    int statements = 0;
    basic_block block = nullptr;
    FOR_EACH_BB_FN(block, body) {
        for (auto at = gsi_start_nondebug_bb(block); !gsi_end_p(at); gsi_next_nondebug(&at)) statements++;
    }
    bool is_so = statements <= max_statements;
    for_each_call(body, [&](const gcall* call) { is_so = is_so && is_brief(call); });
    return added.first->second.is_brief = is_so;
}

tree BriefRoutines::copy_for(const gcall* call, std::set<tree>& tallied) {
    cgraph_node* callee = is_arithmetic(call) ? nullptr : callee_of(call);
    if (callee == nullptr) return nullptr;
    Routine& routine = routines_[callee->decl];
    if (!routine.is_copied) make_copy(*callee, routine);
    tallied.insert(routine.tallied.begin(), routine.tallied.end());
    return routine.copy;
}

void BriefRoutines::make_copy(cgraph_node& node, Routine& routine) {
    routine.is_copied = true;
    for_each_call(DECL_STRUCT_FUNCTION(node.decl), [&](const gcall* call) { copy_for(call, routine.tallied); });
    const bool is_chosen = is_chosen_routine(node.decl);
    if (is_chosen) routine.tallied.insert(node.decl);
    if (routine.tallied.empty()) return;
#if GCCPLUGIN_VERSION_MAJOR >= 10
    cgraph_node* copy = node.create_version_clone_with_body(vNULL, nullptr, nullptr, nullptr, nullptr, "tallied");
#else
    cgraph_node* copy =
        node.create_version_clone_with_body(vNULL, nullptr, nullptr, false, nullptr, nullptr, "tallied");
#endif
    routine.copy = copy->decl;
    TREE_READONLY(copy->decl) = DECL_PURE_P(copy->decl) = 0;

    const Within within(DECL_STRUCT_FUNCTION(copy->decl));
    free_dominance_info(CDI_DOMINATORS);
    std::vector<gcall*> calls;
    for_each_call(cfun, [&](gcall* call) { calls.push_back(call); });
    for (gcall* call : calls) {
        if (tree inner = copy_for(call, routine.tallied)) gimple_call_set_fndecl(call, inner);
        if (marker_in(call).what != Marks::nothing) remove_call(call);
    }
    if (is_chosen) {
        Cursor start = Cursor::on(single_succ_edge(ENTRY_BLOCK_PTR_FOR_FN(cfun)));
        unit_.tally(start, source_of(node.decl));
    }
    cgraph_edge::rebuild_edges();
}

}  // namespace parscope
