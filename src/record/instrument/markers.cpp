#include "record/instrument/markers.hpp"

namespace parscope {
namespace {

tree marker_function = nullptr;
const ggc_root_tab marker_root[] = {{&marker_function, 1, sizeof(void*), &gt_ggc_mx_tree_node, &gt_pch_nx_tree_node},
                                    LAST_GGC_ROOT_TAB};

std::vector<Source> marked_loops;
bool is_marking = true;

gcall* make_marker(Marks what, size_t loop) {
    if (marker_function == nullptr) {
        marker_function = build_fn_decl(
            "parscope.marker", build_function_type_list(void_type_node, size_type_node, size_type_node, NULL_TREE));
        DECL_ATTRIBUTES(marker_function) = tree_cons(get_identifier("leaf"), NULL_TREE, NULL_TREE);
    }
    return gimple_build_call(marker_function, 2, build_int_cstu(size_type_node, static_cast<unsigned>(what)),
                             build_int_cstu(size_type_node, loop));
}

// Fortran's operations on whole arrays are loops too, which end by advancing a variable of the compiler's.
bool ends_array_operation(gimple_stmt_iterator jump) {
    gsi_prev(&jump);
    if (!is_fortran() || gsi_end_p(jump) || !is_gimple_assign(gsi_stmt(jump))) return false;
    tree counter = gimple_assign_lhs(gsi_stmt(jump));
    return VAR_P(counter) && (begins_with(name_of(counter), "S.") || begins_with(name_of(counter), "__var_"));
}

// A loop of a DO CONCURRENT or FORALL ends by advancing its index, perhaps a place in its mask, and a count downwards.
// Only the variable for the index, which is made first, bears the place of the statement. Null for other loops.
tree concurrent_index(gimple_stmt_iterator jump) {
    tree index = nullptr;
    for (int i = 0; i < 3 && is_fortran(); i++) {
        gsi_prev(&jump);
        if (gsi_end_p(jump) || !is_gimple_assign(gsi_stmt(jump))) break;
        tree variable = gimple_assign_lhs(gsi_stmt(jump));
        if (!VAR_P(variable) || name_of(variable).find('.') == std::string::npos) break;
        if (i == 0 && !begins_with(name_of(variable), "count.")) break;
        if (i > 0 && (index == nullptr || DECL_UID(variable) < DECL_UID(index))) index = variable;
        if (i == 1 && !begins_with(name_of(variable), "mi.")) break;
    }
    return index;
}

// gfortran puts the directive at the last line of its loop.
location_t place_of_shared_loop(gimple* loop) {
    const location_t step = EXPR_LOCATION(gimple_omp_for_incr(loop, 0));
    return is_fortran() && LOCATION_LOCUS(step) != UNKNOWN_LOCATION ? step : gimple_location(loop);
}

// A loop is a label that a later statement jumps to.
class LoopMarking {
public:
    explicit LoopMarking(tree routine) : routine_(source_of(routine)) {}

    void mark(gimple_seq& body) {
        walk(body, &LoopMarking::find);
        walk(body, &LoopMarking::insert);
    }

private:
    using Step = void (LoopMarking::*)(gimple_stmt_iterator&);

    struct Label {
        location_t loop = UNKNOWN_LOCATION;
        std::vector<gcond*> guards;  // that skip the loop
        size_t position = 0;         // among the labels
        size_t end_position = 0;     // of the label after the loop, if that is part of a statement
    };

    // A DO CONCURRENT or FORALL has a loop for each index, and again for its mask, each assignment and each temporary.
    struct Statement {
        const Label* first = nullptr;
        const Label* last = nullptr;
        gimple* end = nullptr;
        size_t number = 0;
    };

    void walk(gimple_seq& body, Step step) {
        step_ = step;
        walk_stmt_info walking{};
        walking.info = this;
        const auto visit = [](gimple_stmt_iterator* at, bool* /*is_handled*/, walk_stmt_info* info) -> tree {
            auto& self = *static_cast<LoopMarking*>(info->info);
            (self.*self.step_)(*at);
            return nullptr;
        };
        walk_gimple_seq_mod(&body, visit, nullptr, &walking);
    }

    void find(gimple_stmt_iterator& at) {
        gimple* statement = gsi_stmt(at);
        if (auto* label = dyn_cast<glabel*>(statement)) {
            const size_t position = labels_.size();
            labels_[gimple_label_label(label)].position = position;
            earlier_jumps_[gimple_label_label(label)] = jumps_.size();
        }
        if (auto* branch = dyn_cast<gcond*>(statement)) {
            jumps_.push_back(branch);
            jump(at, gimple_cond_true_label(branch));
            jump(at, gimple_cond_false_label(branch));
        }
        if (gimple_code(statement) == GIMPLE_GOTO && !ends_array_operation(at)) jump(at, gimple_goto_dest(statement));
    }

    void jump(gimple_stmt_iterator at, tree target) {
        const auto label = labels_.find(target);
        const location_t place = gimple_location(gsi_stmt(at));
        if (label == labels_.end() || LOCATION_LOCUS(place) == UNKNOWN_LOCATION) return;
        if (tree index = concurrent_index(at)) return add_part(label->second, DECL_SOURCE_LOCATION(index), at);
        location_t& loop = label->second.loop;
        if (loop == UNKNOWN_LOCATION || LOCATION_LINE(place) < LOCATION_LINE(loop)) loop = place;
        // A DO with a stride is not entered if it has no iterations: the two tests before it jump to its end.
        gsi_next(&at);
        auto* end = is_fortran() && !gsi_end_p(at) ? dyn_cast<glabel*>(gsi_stmt(at)) : nullptr;
        const size_t before = earlier_jumps_[target];
        for (size_t i = before - std::min<size_t>(before, 2); end != nullptr && i < before; i++)
            if (gimple_cond_true_label(jumps_[i]) == gimple_label_label(end)) label->second.guards.push_back(jumps_[i]);
    }

    void add_part(Label& label, location_t place, gimple_stmt_iterator jump) {
        gsi_next(&jump);
        if (gsi_end_p(jump) || gimple_code(gsi_stmt(jump)) != GIMPLE_LABEL) return;
        label.loop = place;
        label.end_position = labels_.size();
        Statement& statement = statements_[place];
        if (statement.first == nullptr || label.position < statement.first->position) statement.first = &label;
        statement.last = &label;
        statement.end = gsi_stmt(jump);
    }

    // A FORALL within a FORALL may be spread over several loops of the outer one.
    bool is_in_one_piece(const Statement& statement) const {
        return std::none_of(labels_.begin(), labels_.end(), [&](const std::pair<const tree, Label>& other) {
            return other.second.position < statement.first->position &&
                   other.second.end_position > statement.first->position &&
                   other.second.end_position < statement.last->end_position;
        });
    }

    void mark_part(gimple_stmt_iterator& at, const Label& label) {
        Statement& statement = statements_.at(label.loop);
        if (!is_in_one_piece(statement)) return;
        if (&label == statement.first) {
            statement.number = add_loop(label.loop);
            gsi_insert_before(&at, make_marker(Marks::statement_start, statement.number), GSI_SAME_STMT);
            ends_[statement.end] = statement.number;
        }
        gsi_insert_after(&at, make_marker(Marks::part_loop, statement.number), GSI_SAME_STMT);
    }

    size_t add_loop(location_t place) {
        const expanded_location expanded = expand_location(place);
        marked_loops.push_back({routine_.routine, routine_.full_name, expanded.file != nullptr ? expanded.file : "",
                                expanded.line, expanded.column, true});
        return marked_loops.size() - 1;
    }

    void insert(gimple_stmt_iterator& at) {
        gimple* statement = gsi_stmt(at);
        if (gimple_code(statement) == GIMPLE_OMP_FOR && gimple_omp_for_kind(statement) == GF_OMP_FOR_KIND_FOR &&
            !gimple_omp_for_combined_p(statement)) {
            gimple_stmt_iterator first = gsi_start(*gimple_omp_body_ptr(statement));
            gsi_insert_before(&first, make_marker(Marks::shared_loop, add_loop(place_of_shared_loop(statement))),
                              GSI_SAME_STMT);
        }
        if (ends_.count(statement) != 0)
            gsi_insert_after(&at, make_marker(Marks::statement_end, ends_[statement]), GSI_SAME_STMT);
        auto* label = dyn_cast<glabel*>(statement);
        const auto found = label != nullptr ? labels_.find(gimple_label_label(label)) : labels_.end();
        if (found == labels_.end() || found->second.loop == UNKNOWN_LOCATION) return;
        if (found->second.end_position != 0) return mark_part(at, found->second);
        const size_t loop = add_loop(found->second.loop);
        gsi_insert_after(&at, make_marker(Marks::loop, loop), GSI_SAME_STMT);
        if (found->second.guards.empty()) return;
        // The guards jump to a detour that lies just before the loop.
        tree detour = create_artificial_label(UNKNOWN_LOCATION);
        gimple* const way[] = {gimple_build_goto(found->first), gimple_build_label(detour),
                               make_marker(Marks::skipped_loop, loop),
                               gimple_build_goto(gimple_cond_true_label(found->second.guards.front()))};
        for (gimple* step : way) gsi_insert_before(&at, step, GSI_SAME_STMT);
        for (gcond* guard : found->second.guards) gimple_cond_set_true_label(guard, detour);
    }

    Source routine_;
    Step step_ = nullptr;
    std::map<tree, Label> labels_;
    std::map<location_t, Statement> statements_;
    std::map<gimple*, size_t> ends_;
    std::vector<gcond*> jumps_;
    std::map<tree, size_t> earlier_jumps_;
};

void mark_unwinding(gimple_seq& body) {
    auto* outermost = gimple_seq_singleton_p(body) ? dyn_cast<gbind*>(gimple_seq_first_stmt(body)) : nullptr;
    if (outermost == nullptr || gimple_seq_empty_p(gimple_bind_body(outermost))) return;
    gimple* cleanup = make_marker(Marks::unwinding, 0);
    gimple_bind_set_body(outermost, gimple_build_try(gimple_bind_body(outermost), cleanup, GIMPLE_TRY_CATCH));
}

const pass_data marking_data = {GIMPLE_PASS, "parscope_markers", OPTGROUP_NONE, TV_NONE, PROP_gimple_any, 0, 0, 0, 0};

class MarkingPass : public gimple_opt_pass {
public:
    explicit MarkingPass(gcc::context* context) : gimple_opt_pass(marking_data, context) {}

    bool gate(function* routine) override { return is_marking && is_programs(routine->decl); }

    unsigned execute(function* routine) override {
        gimple_seq body = gimple_body(routine->decl);
        if (choice.has_loops) LoopMarking(routine->decl).mark(body);
        if (flag_exceptions != 0 && !TREE_NOTHROW(routine->decl)) mark_unwinding(body);
        gimple_set_body(routine->decl, body);
        return 0;
    }
};

}  // namespace

Marker marker_in(const gcall* call) {
    if (marker_function == nullptr || gimple_call_fndecl(call) != marker_function) return {};
    return {static_cast<Marks>(tree_to_uhwi(gimple_call_arg(call, 0))), tree_to_uhwi(gimple_call_arg(call, 1))};
}

const Source& marked_loop(size_t number) { return marked_loops[number]; }

void register_markers(const char* plug_in) {
    register_pass_info pass{new MarkingPass(g), "omplower", 1, PASS_POS_INSERT_BEFORE};
    register_callback(plug_in, PLUGIN_PASS_MANAGER_SETUP, nullptr, &pass);
    register_callback(plug_in, PLUGIN_REGISTER_GGC_ROOTS, nullptr, const_cast<ggc_root_tab*>(marker_root));
}

void stop_marking() { is_marking = false; }

}  // namespace parscope
