#include "record/instrument/routines.hpp"

#include "record/instrument/brief.hpp"
#include "record/instrument/markers.hpp"
#include "record/instrument/resolvers.hpp"
#include "record/instrument/tail_calls.hpp"

namespace parscope {
namespace {

using Loop = struct loop;

// The optimiser would merge the calls of a routine that is said to have no effects, or move them out of their loop.
void forget_purity(tree routine) {
    if (routine != nullptr && is_programs(routine)) TREE_READONLY(routine) = DECL_PURE_P(routine) = 0;
}

// What is to be done to one routine. It is worked out before any is changed.
class Plan {
public:
    Plan(cgraph_node& node, BriefRoutines& brief, bool may_run_early)
        : routine_(node.decl),
          is_for_device_(node.offloadable),
          may_tally_(!may_run_early && opt_for_fn(routine_, optimize) != 0 &&
                     !has_attribute(routine_, "no_instrument_function")) {
        const Within within(DECL_STRUCT_FUNCTION(routine_));
        loop_optimizer_init(AVOID_CFG_MODIFICATIONS);
        for_each_call(cfun, [&](gcall* call) { note(call); });
        if (!is_for_device_ && !is_resolver(routine_)) {
            for (auto& loop : loops_) weigh(*loop.first, loop.second, brief);
            find_ways();
            if (is_chosen_routine(routine_)) tail_calls_ = recursive_tail_calls(routine_);
        }
        loop_optimizer_finalize();
        free_dominance_info(CDI_DOMINATORS);
    }

    void carry_out(Unit& unit) {
        const Within within(DECL_STRUCT_FUNCTION(routine_));
        for (const auto& redirected : copies_) gimple_call_set_fndecl(redirected.first, redirected.second);
        for (const Way& way : ways_) add_to(way, unit);
        for (gcall* call : jump_targets_) catch_jumps(call, unit);
        tree token = !is_for_device_ && is_chosen_routine(routine_) ? create_tmp_reg(size_type_node) : nullptr;
        for (gcall* call : markers_) replace(call, token, unit);
        if (token != nullptr) add_routine(token, unit);
        if (current_loops != nullptr) loops_state_set(LOOPS_NEED_FIXUP);
        cgraph_edge::rebuild_edges();
    }

private:
    struct Found {
        std::vector<gcall*> calls;  // in it, and in no loop inside it
        bool is_marked = false;
        bool is_shared = false;  // between threads, by OpenMP
        bool is_part = false;    // of a statement
        size_t number = 0;
    };

    struct Measured {
        const Source* source = nullptr;
        tree token = nullptr;
        std::vector<tree> tallied;
    };

    // An edge that leaves loops, innermost first, or enters one.
    struct Way {
        edge along;
        std::vector<const Measured*> left;
        const Measured* entered;
    };

    void note(gcall* call) {
        const Marker marker = marker_in(call);
        Found& loop = loops_[gimple_bb(call)->loop_father];
        if (marker.what == Marks::nothing) {
            forget_purity(gimple_call_fndecl(call));
            loop.calls.push_back(call);
            if ((gimple_call_flags(call) & ECF_RETURNS_TWICE) != 0 && !is_for_device_) jump_targets_.push_back(call);
            return;
        }
        markers_.push_back(call);
        const bool is_of_loop =
            marker.what == Marks::loop || marker.what == Marks::shared_loop || marker.what == Marks::part_loop;
        if (!is_of_loop || (loop.is_marked && loop.number < marker.loop)) return;
        loop.is_marked = true;
        loop.is_shared = marker.what == Marks::shared_loop;
        loop.is_part = marker.what == Marks::part_loop;
        loop.number = marker.loop;
    }

    bool is_marked(Loop* loop) const { return loops_.count(loop) != 0 && loops_.at(loop).is_marked; }

    void weigh(Loop& loop, const Found& found, BriefRoutines& brief) {
        if (loop_outer(&loop) == nullptr || !has_plain_ways(loop)) return;
        const auto is_brief = [&](const gcall* call) { return brief.is_brief(call); };
        if (loop.inner == nullptr && may_tally_ && std::all_of(found.calls.begin(), found.calls.end(), is_brief)) {
            std::set<tree> tallied;
            for (gcall* call : found.calls)
                if (tree copy = brief.copy_for(call, tallied)) copies_.emplace_back(call, copy);
            std::vector<tree>& listed = measured_[&loop].tallied;
            listed.assign(tallied.begin(), tallied.end());
            std::sort(listed.begin(), listed.end(), [](tree a, tree b) { return DECL_UID(a) < DECL_UID(b); });
        }
        if (!found.is_marked) return;
        const Source& source = marked_loop(found.number);
        const bool calls_program = std::any_of(found.calls.begin(), found.calls.end(), [](const gcall* call) {
            return !gimple_call_internal_p(call) &&
                   (gimple_call_fndecl(call) == nullptr || is_programs(gimple_call_fndecl(call)));
        });
        if (!choice.includes(source) || (loop.inner == nullptr && !calls_program && !choice.insists_on(source))) return;
        if (found.is_part) {
            if (statements_.count(found.number) == 0) statements_[found.number] = create_tmp_reg(size_type_node);
            return;
        }
        // OpenMP puts a loop over chunks around it.
        Loop* whole = &loop;
        while (found.is_shared && loop_depth(whole) > 1 && !is_marked(loop_outer(whole))) whole = loop_outer(whole);
        measured_[whole].source = &source;
        measured_[whole].token = create_tmp_reg(size_type_node);
        numbers_.insert(found.number);
    }

    // No code can be put on the edge of a computed `goto`. One that `longjmp` would take is dealt with where it lands.
    static bool has_plain_ways(const Loop& loop) {
        bool is_plain = !bb_has_abnormal_pred(loop.header);
        basic_block* blocks = get_loop_body(&loop);
        for (unsigned i = 0; i < loop.num_nodes; i++) {
            const gimple* last = gsi_stmt(gsi_last_nondebug_bb(blocks[i]));
            is_plain = is_plain && (last == nullptr || gimple_code(last) != GIMPLE_GOTO);
        }
        free(blocks);
        return is_plain;
    }

    void find_ways() {
        const auto measured = [&](Loop* loop) {
            const auto found = measured_.find(loop);
            const bool is_so =
                found != measured_.end() && (found->second.source != nullptr || !found->second.tallied.empty());
            return is_so ? &found->second : nullptr;
        };
        basic_block block = nullptr;
        FOR_ALL_BB_FN(block, cfun) {
            for (unsigned i = 0; i < EDGE_COUNT(block->succs); i++) {
                edge along = EDGE_SUCC(block, i);
                if ((along->flags & EDGE_ABNORMAL) != 0) continue;
                Loop* common = find_common_loop(block->loop_father, along->dest->loop_father);
                Way way{along, {}, along->dest->loop_father != common ? measured(along->dest->loop_father) : nullptr};
                for (Loop* loop = block->loop_father; loop != common; loop = loop_outer(loop))
                    if (measured(loop) != nullptr) way.left.push_back(measured(loop));
                if (way.entered != nullptr && way.entered->source == nullptr) way.entered = nullptr;
                if (way.entered != nullptr || !way.left.empty()) ways_.push_back(way);
            }
        }
    }

    static void add_to(const Way& way, Unit& unit) {
        Cursor cursor = Cursor::on(way.along);
        for (const Measured* loop : way.left) {
            for (tree routine : loop->tallied) unit.hand_over(cursor, source_of(routine));
            if (loop->source != nullptr) unit.leave(cursor, loop->token);
        }
        if (way.entered != nullptr) unit.enter(cursor, *way.entered->source, way.entered->token);
    }

    // When `setjmp` returns again, all that has begun since its first return is over.
    static void catch_jumps(gcall* call, Unit& unit) {
        tree depth = create_tmp_var(build_qualified_type(size_type_node, TYPE_QUAL_VOLATILE));
        TREE_THIS_VOLATILE(depth) = TREE_SIDE_EFFECTS(depth) = 1;
        std::vector<edge> ways;
        for (unsigned i = 0; i < EDGE_COUNT(gimple_bb(call)->preds); i++) ways.push_back(EDGE_PRED(gimple_bb(call), i));
        for (edge way : ways) {
            if ((way->flags & EDGE_ABNORMAL) != 0) continue;
            Cursor before = Cursor::on(way);
            unit.note_depth(before, depth);
        }
        Cursor after = Cursor::after(call);
        unit.leave(after, depth);
    }

    void replace(gcall* call, tree token, Unit& unit) const {
        const Marker marker = marker_in(call);
        if (marker.what == Marks::unwinding && token != nullptr) {
            Cursor cursor = Cursor::before(call);
            unit.leave(cursor, token);
        }
        if (marker.what == Marks::skipped_loop && numbers_.count(marker.loop) != 0) {
            Cursor cursor = Cursor::before(call);
            tree own = create_tmp_reg(size_type_node);
            unit.enter(cursor, marked_loop(marker.loop), own);
            unit.leave(cursor, own);
        }
        const bool is_start = marker.what == Marks::statement_start;
        if ((is_start || marker.what == Marks::statement_end) && statements_.count(marker.loop) != 0) {
            Cursor cursor = Cursor::before(call);
            if (is_start) {
                unit.enter(cursor, marked_loop(marker.loop), statements_.at(marker.loop));
            } else {
                unit.leave(cursor, statements_.at(marker.loop));
            }
        }
        remove_call(call);
    }

    void add_routine(tree token, Unit& unit) const {
        forget_purity(routine_);
        std::vector<gimple*> returns;
        basic_block end = EXIT_BLOCK_PTR_FOR_FN(cfun);
        for (unsigned i = 0; i < EDGE_COUNT(end->preds); i++)
            returns.push_back(gsi_stmt(gsi_last_nondebug_bb(EDGE_PRED(end, i)->src)));
        for (gcall* call : tail_calls_) add_twin(call, token, unit);
        for (gimple* statement : returns) {
            if (statement == nullptr) continue;
            Cursor cursor = Cursor::before(statement);
            unit.leave(cursor, token);
        }
        Cursor start = Cursor::on(single_succ_edge(ENTRY_BLOCK_PTR_FOR_FN(cfun)));
        unit.enter(start, source_of(routine_), token);
    }

    // By number, so that the same source always gives the same code.
    struct InOrder {
        bool operator()(const Loop* a, const Loop* b) const { return a->num < b->num; }
    };

    tree routine_;
    bool is_for_device_;
    bool may_tally_;  // a tally is the thread's own, and is added to with no test
    std::map<Loop*, Found, InOrder> loops_;
    std::map<Loop*, Measured, InOrder> measured_;
    std::set<size_t> numbers_;
    std::map<size_t, tree> statements_;  // the tokens of those that are measured
    std::vector<gcall*> tail_calls_;
    std::vector<Way> ways_;
    std::vector<gcall*> markers_;
    std::vector<gcall*> jump_targets_;
    std::vector<std::pair<gcall*, tree>> copies_;
};

}  // namespace

void instrument_routines() {
    if (in_lto_p || seen_error()) return;
    stop_marking();
    std::vector<cgraph_node*> nodes;
    cgraph_node* node = nullptr;
    FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node) {
        if (DECL_STRUCT_FUNCTION(node->decl) != nullptr && DECL_STRUCT_FUNCTION(node->decl)->cfg != nullptr)
            nodes.push_back(node);
    }
    Unit unit;
    BriefRoutines brief(unit);
    std::vector<std::unique_ptr<Plan>> plans;
    plans.reserve(nodes.size());
    const std::set<tree> early = routines_that_may_run_early();
    for (cgraph_node* routine : nodes)
        plans.push_back(std::make_unique<Plan>(*routine, brief, early.count(routine->decl) != 0));
    for (const auto& plan : plans) plan->carry_out(unit);
    unit.finish();
}

}  // namespace parscope
