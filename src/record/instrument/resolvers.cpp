#include "record/instrument/resolvers.hpp"

namespace parscope {
namespace {

bool has_resolved_alias(symtab_node& node) {
    ipa_ref* alias = nullptr;
    for (unsigned i = 0; node.iterate_direct_aliases(i, alias) != nullptr; i++)
        if (has_attribute(alias->referring->decl, "ifunc") || has_resolved_alias(*alias->referring)) return true;
    return false;
}

void add_with_callees(cgraph_node& node, std::set<tree>& routines) {
    if (!routines.insert(node.decl).second) return;
    for (cgraph_edge* call = node.callees; call != nullptr; call = call->next_callee)
        add_with_callees(*call->callee->ultimate_alias_target(), routines);
}

}  // namespace

bool is_resolved(cgraph_node& node) {
    if (has_attribute(node.decl, "ifunc") || node.dispatcher_function) return true;
    return node.alias && node.analyzed && is_resolved(*node.get_alias_target());
}

bool is_resolver(tree function) {
    cgraph_node* node = cgraph_node::get(function);
    return node != nullptr && has_resolved_alias(*node);
}

std::set<tree> routines_that_may_run_early() {
    std::set<tree> routines;
    cgraph_node* node = nullptr;
    FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node) {
        if (is_resolver(node->decl)) add_with_callees(*node, routines);
    }
    return routines;
}

}  // namespace parscope
