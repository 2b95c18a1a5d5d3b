#include "record/instrument/calls.hpp"

namespace parscope {
namespace {

// As parscope.h has them.
constexpr long question = -0x70617231L;
enum : size_t { enter_place, leave_place, count_place };

// As the probe has them.
constexpr uint64_t sample_factor = 0x9e3779b97f4a7c15;
constexpr size_t format_site = 8;
constexpr size_t slot_words = 3;

uint64_t hash_text(uint64_t hash, const std::string& text) {
    for (const char letter : text + '\n') {
        hash = (hash ^ static_cast<unsigned char>(letter)) * sample_factor;
        hash ^= hash >> 29;
    }
    return hash;
}

tree word(tree type, uint64_t value) { return build_int_cstu(type, value); }

tree text_constant(const std::string& text) {
    return fold_convert(ptr_type_node, build_string_literal(text.size() + 1, text.c_str()));
}

tree make_variable(const char* name, tree type, bool is_threads_own = false) {
    tree variable = build_decl(UNKNOWN_LOCATION, VAR_DECL, create_tmp_var_name(name), type);
    TREE_STATIC(variable) = TREE_USED(variable) = DECL_ARTIFICIAL(variable) = DECL_IGNORED_P(variable) = 1;
    if (is_threads_own) set_decl_tls_model(variable, decl_default_tls_model(variable));
    return variable;
}

void define(tree variable, tree value = nullptr) {
    DECL_INITIAL(variable) = value;
    varpool_node::finalize_decl(variable);
    varpool_node::get(variable)->analyze();
}

tree address_of(tree variable) {
    TREE_ADDRESSABLE(variable) = 1;
    return build_fold_addr_expr(variable);
}

tree word_at(tree pointer, size_t place) {
    tree type = TREE_TYPE(pointer);
    return build2(MEM_REF, TREE_TYPE(type), pointer, word(type, place * int_size_in_bytes(ptr_type_node)));
}

}  // namespace

Cursor Cursor::on(edge way) { return Cursor(split_edge(way)); }

Cursor Cursor::before(gimple* statement) {
    gimple_stmt_iterator earlier = gsi_for_stmt(statement);
    gsi_prev(&earlier);
    basic_block block = gimple_bb(statement);
    return on(gsi_end_p(earlier) ? split_block_after_labels(block) : split_block(block, gsi_stmt(earlier)));
}

Cursor Cursor::after(gimple* statement) {
    basic_block block = gimple_bb(statement);
    edge onwards = stmt_ends_bb_p(statement) ? find_fallthru_edge(block->succs) : nullptr;
    return on(onwards != nullptr ? onwards : split_block(block, statement));
}

void Cursor::add(gimple* statement) {
    gimple_stmt_iterator last = gsi_last_bb(block_);
    gsi_insert_after(&last, statement, GSI_NEW_STMT);
}

tree Cursor::load(tree value) {
    tree variable = create_tmp_reg(TYPE_MAIN_VARIANT(TREE_TYPE(value)));
    assign(variable, value);
    return variable;
}

tree Cursor::compute(tree_code operation, tree first, tree second) {
    tree variable = create_tmp_reg(TREE_CODE_CLASS(operation) == tcc_comparison ? boolean_type_node : TREE_TYPE(first));
    add(gimple_build_assign(variable, operation, first, second));
    return variable;
}

Cursor Cursor::unless_zero(tree value) {
    gcond* test = gimple_build_cond(NE_EXPR, value, build_zero_cst(TREE_TYPE(value)), NULL_TREE, NULL_TREE);
    const Cursor inside(insert_cond_bb(block_, gsi_stmt(gsi_last_bb(block_)), test, profile_probability::even()));
    block_ = single_succ(inside.block_);
    return inside;
}

// A counter has a type of its own, so that adding to it is known to change none of the program's data.
Unit::Unit()
    : count_type_(build_distinct_type_copy(uint64_type_node)),
      counter_type_(build_pointer_type(count_type_)),
      calls_(make_variable("parscope_calls", build_pointer_type(ptr_type_node))),
      slots_(make_variable("parscope_slots", build_pointer_type(counter_type_), true)) {
    TYPE_ALIAS_SET(count_type_) = new_alias_set();
    TREE_ADDRESSABLE(calls_) = TREE_ADDRESSABLE(slots_) = 1;
}

Unit::Site& Unit::site_of(const Source& source) {
    const uint64_t key = hash_text(hash_text(source.is_loop ? 1 : 2, source.routine + ' ' + source.file),
                                   std::to_string(source.line) + ':' + std::to_string(source.column));
    const auto known = sites_.find(key);
    if (known != sites_.end()) return known->second;
    tree variable = make_variable("parscope_site", build_array_type_nelts(ptr_type_node, format_site));
    TREE_READONLY(variable) = 1;
    return sites_.emplace(key, Site{source, sites_.size(), variable, nullptr}).first->second;
}

tree Unit::counter_of(Cursor& cursor, const Site& site) {
    return cursor.load(word_at(cursor.load(slots_), site.slot * slot_words));
}

Cursor Unit::if_measured(Cursor& cursor, tree& calls) {
    is_used_ = true;
    calls = cursor.load(calls_);
    return cursor.unless_zero(calls);
}

void Unit::call(Cursor& cursor, tree calls, size_t place, tree type, tree result, const std::vector<tree>& arguments) {
    tree function = create_tmp_reg(build_pointer_type(type));
    cursor.add(gimple_build_assign(function, NOP_EXPR, cursor.load(word_at(calls, place))));
    auto_vec<tree> listed;
    for (tree argument : arguments) listed.safe_push(argument);
    gcall* statement = gimple_build_call_vec(function, listed);
    gimple_call_set_nothrow(statement, true);
    gimple_call_set_lhs(statement, result);
    cursor.add(statement);
}

void Unit::enter(Cursor& cursor, const Source& source, tree token) {
    const Site& site = site_of(source);
    cursor.assign(token, word(size_type_node, 0));
    tree calls = nullptr;
    Cursor measured = if_measured(cursor, calls);
    tree must_call = measured.load(build_one_cst(boolean_type_node));
    tree counter = counter_of(measured, site);
    Cursor quiet = measured.unless_zero(counter);
    tree count = quiet.compute(PLUS_EXPR, quiet.load(word_at(counter, 0)), word(count_type_, 1));
    quiet.assign(word_at(counter, 0), count);
    tree mixed = quiet.compute(MULT_EXPR, count, word(count_type_, sample_factor));
    tree below = create_tmp_reg(count_type_);
    quiet.add(
        gimple_build_assign(below, NOP_EXPR, quiet.load(word_at(quiet.load(slots_), site.slot * slot_words + 1))));
    quiet.assign(must_call, quiet.compute(LT_EXPR, mixed, below));
    Cursor timed = measured.unless_zero(must_call);
    call(timed, calls, enter_place, build_function_type_list(size_type_node, ptr_type_node, ptr_type_node, NULL_TREE),
         token, {address_of(site.variable), address_of(slots_)});
}

void Unit::leave(Cursor& cursor, tree token) {
    tree value = cursor.load(token);
    is_used_ = true;
    Cursor open = cursor.unless_zero(value);
    call(open, open.load(calls_), leave_place, build_function_type_list(void_type_node, size_type_node, NULL_TREE),
         nullptr, {value});
}

tree Unit::may_leave_early(Cursor& cursor, tree token) {
    tree with_sign = create_tmp_reg(ptrdiff_type_node);
    cursor.add(gimple_build_assign(with_sign, NOP_EXPR, token));
    return cursor.compute(LE_EXPR, with_sign, build_zero_cst(ptrdiff_type_node));
}

void Unit::note_depth(Cursor& cursor, tree token) {
    tree value = cursor.load(word(size_type_node, 0));
    tree calls = nullptr;
    Cursor measured = if_measured(cursor, calls);
    call(measured, calls, enter_place,
         build_function_type_list(size_type_node, ptr_type_node, ptr_type_node, NULL_TREE), value,
         {null_pointer_node, null_pointer_node});
    cursor.assign(token, value);
}

// The tally's address is never taken, so the optimiser keeps it in a register, or works it out from the loop's length.
void Unit::tally(Cursor& cursor, const Source& source) {
    Site& site = site_of(source);
    if (site.tally == nullptr) site.tally = make_variable("parscope_tally", count_type_, true);
    cursor.assign(site.tally, cursor.compute(PLUS_EXPR, cursor.load(site.tally), word(count_type_, 1)));
}

void Unit::hand_over(Cursor& cursor, const Source& source) {
    const Site& site = site_of(source);
    tree tallied = cursor.load(site.tally);
    cursor.assign(site.tally, word(count_type_, 0));
    Cursor some = cursor.unless_zero(tallied);
    tree calls = nullptr;
    Cursor any = if_measured(some, calls);
    tree counter = counter_of(any, site);
    Cursor quiet = any.unless_zero(counter);
    quiet.assign(word_at(counter, 0), quiet.compute(PLUS_EXPR, quiet.load(word_at(counter, 0)), tallied));
    Cursor other = any.unless_zero(any.compute(EQ_EXPR, counter, build_zero_cst(counter_type_)));
    call(other, calls, count_place,
         build_function_type_list(void_type_node, ptr_type_node, ptr_type_node, count_type_, NULL_TREE), nullptr,
         {address_of(site.variable), address_of(slots_), tallied});
}

void Unit::finish() {
    if (!is_used_) return;
    uint64_t unit = 0;
    for (const auto& known : sites_) unit = hash_text(unit + known.first, std::to_string(known.second.slot));
    for (const auto& known : sites_) {
        const Site& site = known.second;
        const Source& source = site.source;
        const std::string name = source.is_loop ? "loop at " + source.file.substr(source.file.rfind('/') + 1) + ':' +
                                                      std::to_string(source.line)
                                                : source.routine;
        vec<constructor_elt, va_gc>* words = nullptr;
        for (tree value :
             {word(ptr_type_node, known.first), word(ptr_type_node, unit), text_constant(name),
              text_constant(source.file), word(ptr_type_node, source.line), word(ptr_type_node, source.is_loop ? 2 : 1),
              word(ptr_type_node, site.slot), word(ptr_type_node, sites_.size())}) {
            tree place = size_int(vec_safe_length(words));
            CONSTRUCTOR_APPEND_ELT(words, place, value);
        }
        tree content = build_constructor(TREE_TYPE(site.variable), words);
        TREE_STATIC(content) = 1;
        define(site.variable, content);
        if (site.tally != nullptr) define(site.tally);
    }
    tree no_slots =
        make_variable("parscope_no_slots", build_array_type_nelts(counter_type_, slot_words * sites_.size() + 1));
    define(no_slots);
    define(slots_, fold_convert(TREE_TYPE(slots_), address_of(no_slots)));
    define(calls_);

    tree swab = build_fn_decl("swab", build_function_type_list(void_type_node, const_ptr_type_node, ptr_type_node,
                                                               ptrdiff_type_node, NULL_TREE));
    tree body = nullptr;
    append_to_statement_list(
        build_call_expr(swab, 3, text_constant(""), fold_convert(ptr_type_node, address_of(calls_)),
                        build_int_cst(ptrdiff_type_node, question)),
        &body);
    cgraph_build_static_cdtor('I', body, MAX_RESERVED_INIT_PRIORITY);
    symtab->process_new_functions();
}

}  // namespace parscope
