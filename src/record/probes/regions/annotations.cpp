// The calls of parscope.h and of the Fortran module, and how a program finds them.
#include <parscope.h>
#include <unistd.h>

#include <cmath>

#include "record/clock/floating_point.hpp"
#include "record/probes/regions/blocks.hpp"
#include "record/probes/regions/instrumented.hpp"
#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/stack.hpp"
#include "record/runtime/arrays.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/next.hpp"

namespace parscope::regions {
namespace {

bool is_annotation(const Frame& frame) { return frame.family == Family::annotation; }

template <Family family>
[[gnu::noinline]] size_t begin_any(const char* name, size_t size, const char* file, int line) {
    const Entered tree;
    if (!tree) return 0;
    return begin_region(*tree, hash_of({name, size}), family, 0, [&] {
        return Naming{or_no_name({name, size}), Kind::region, file, line};
    });
}

[[gnu::noinline]] void end_any(const char* name, size_t size, const char* file, int line) {
    const Entered tree;
    if (!tree || ends_too_deep(*tree)) return;
    Frame* frame = tree->top;
    if (size != 0) {
        const uint64_t key = hash_of({name, size});
        frame = innermost(*tree, [&](const Frame& open) { return is_annotation(open) && open.key == key; });
    } else if (!is_annotation(*frame) || frame == tree->frames) [[unlikely]] {
        frame = innermost(*tree, is_annotation);
    }
    if (frame == nullptr) [[unlikely]]
        return warn_unbalanced("parscope_end", {name, size}, file, line);
    end_frame(*tree, *frame);
}

[[gnu::noinline]] void end_any_scope(size_t token) {
    const Entered tree;
    if (!tree || token == 0) return;
    if (Frame* frame = innermost(*tree, [&](const Frame& open) { return open.token == token; }))
        end_frame(*tree, *frame);
}

template <Family family>
size_t begin(const char* name, size_t size, const char* file, int line) {
    if (Tree* const tree = idle_tree()) [[likely]] {
        const Entered entered(*tree);
        if (const size_t token = begin_plainly(*tree, hash_of({name, size}), family, 0)) [[likely]]
            return token;
    }
    return begin_any<family>(name, size, file, line);
}

void end(const char* name, size_t size, const char* file, int line) {
    Tree* const tree = idle_tree();
    if (tree == nullptr || size != 0 || !ends_plainly(*Entered(*tree), Family::annotation)) [[unlikely]]
        end_any(name, size, file, line);
}

void end_scope(size_t token) {
    Tree* const tree = idle_tree();
    if (tree == nullptr || tree->top->token != token || !ends_plainly(*Entered(*tree), Family::scope)) [[unlikely]]
        end_any_scope(token);
}

// Programs add them before the work or after it, so their time is known only when the region ends. One that adds again
// and again may not end for long.
void add_flops(double flops) {
    constexpr Text outside = "(outside regions)";
    const Entered tree;
    if (!tree) return;
    if (!std::isfinite(flops) || flops < 0) return runtime::count_loss(schema::Loss::regions_not_timed);
    Frame* frame = innermost(*tree, [](const Frame& open) { return open.node->naming.kind == Kind::region; });
    if (frame == nullptr && tree->top == tree->frames) {
        if (const Node* node = node_for(*tree, hash_of(outside), {outside})) node->metrics->flops += flops;
        return;
    }
    if (frame == nullptr) frame = innermost(*tree, [](const Frame& open) { return open.clocking == Clocking::whole; });
    if (frame == nullptr) frame = tree->top;
    const bool has_added = frame->has_flops();
    frame->flops += flops;
    frame->node->metrics->flops += flops;
    if (has_added) claim_time(*tree, *frame, time_now(*tree));
}

void set_kind(const char* region, size_t size, int role) {
    constexpr Text roles[] = {"application", "library", "callback", "internal"};
    if (const Entered tree; tree && role >= 0 && role < std::ssize(roles))
        describe({region, size}, "role", roles[role]);
}

constexpr parscope_calls_ offered = {
    .enter = enter,
    .leave = leave,
    .count = count,
    .begin = begin<Family::annotation>,
    .end = end,
    .begin_scope = begin<Family::scope>,
    .end_scope = end_scope,
    .add_flops = [](double flops) { clock::keeping_float_state([=] { add_flops(flops); }); },
    .mark =
        [](const char* text, size_t size) {
            if (const Entered tree; tree) mark(*tree, {text, size});
        },
    .colour =
        [](const char* region, size_t region_size, const char* colour, size_t size) {
            if (const Entered tree; tree) describe({region, region_size}, "colour", {colour, size});
        },
    .link =
        [](const char* region, size_t region_size, const char* address, size_t size) {
            if (const Entered tree; tree) describe({region, region_size}, "link", {address, size});
        },
    .kind = set_kind,
    .progress =
        [](const char* name, size_t size, double done, double total) {
            if (const Entered tree; tree)
                clock::keeping_float_state([&] { report_progress({name, size}, done, total); });
        },
    .parameter =
        [](const char* name, size_t name_size, const char* value, size_t size, const char* usual, size_t usual_size) {
            if (const Entered tree; tree) set_parameter({name, name_size}, {value, size}, {usual, usual_size});
        },
    .name_array =
        [](const void* array, size_t bytes, const char* name, size_t size) {
            if (const Entered tree; tree) runtime::name_array(array, bytes, as_kept({name, size}));
        },
    .blocks =
        [](const char* matrix, size_t size, long rows, long columns) {
            if (const Entered tree; tree) declare_blocks({matrix, size}, rows, columns);
        },
    .block_state =
        [](const char* matrix, size_t matrix_size, long row, long column, const char* state, size_t size) {
            if (const Entered tree; tree) set_block_state({matrix, matrix_size}, row, column, {state, size});
        },
};

}  // namespace
}  // namespace parscope::regions

PARSCOPE_EXPORT void swab(const void* __restrict __from, void* __restrict __to, ssize_t __n) noexcept {
    if (__n != PARSCOPE_QUESTION_) return PARSCOPE_NEXT(swab)(__from, __to, __n);
    if (parscope::runtime::is_left_off(parscope::schema::Probe::regions)) return;
    *static_cast<const parscope_calls_**>(__to) = &parscope::regions::offered;
}
