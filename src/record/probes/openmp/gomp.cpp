// GCC's runtime, which tells no tool anything. Its entry points are led through trampolines, and so are the bodies of
// regions and tasks that it is given. Their data stays as it is, since the runtime reads and writes some of it.
#include <algorithm>

#include "record/probes/openmp/team.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/symbol_patching.hpp"

namespace parscope::openmp {
namespace {

using runtime::Arguments;
using runtime::Trampoline;
using runtime::Word;
using Handler = decltype(Trampoline::handle);

constexpr size_t stack_words = 8;  // GOMP_taskloop has 11 arguments

// The aid is the runtime's `omp_get_num_threads`.
void join(Word body, void* aid) { join_team(body, reinterpret_cast<int (*)()>(aid)()); }

void call_body(const Trampoline& trampoline, const Arguments& arguments) {
    reinterpret_cast<void (*)(Word)>(trampoline.target)(arguments[0]);
}

void run_region(Trampoline& trampoline, Arguments& arguments) {
    join(reinterpret_cast<Word>(trampoline.target), trampoline.aid);
    call_body(trampoline, arguments);
    set_busy(false);
}

void run_task(Trampoline& trampoline, Arguments& arguments) {
    count_task();
    const bool was_busy = set_busy(true);
    call_body(trampoline, arguments);
    set_busy(was_busy);
}

// The body is the first argument of every function that takes one.
bool replace_body(Arguments& arguments, Handler handle, void* aid) {
    void* address =
        runtime::address_for({.handle = handle, .target = reinterpret_cast<void*>(arguments[0]), .aid = aid});
    if (address != nullptr) arguments.integers[0] = reinterpret_cast<Word>(address);
    return address != nullptr;
}

bool open(const Trampoline& trampoline, Arguments& arguments) {
    open_region();
    if (trampoline.aid != nullptr && replace_body(arguments, run_region, trampoline.aid)) return true;
    runtime::count_loss(schema::Loss::openmp_not_measured);
    return false;
}

void parallel(Trampoline& trampoline, Arguments& arguments) {
    open(trampoline, arguments);
    pass_on(trampoline, arguments, stack_words);
    close_region();
}

// Before GCC 4.9, the opening thread called the body itself, between these two.
void parallel_start(Trampoline& trampoline, Arguments& arguments) {
    const Word body = arguments[0];
    const bool is_measured = open(trampoline, arguments);
    pass_on(trampoline, arguments, stack_words);
    if (is_measured) join(body, trampoline.aid);
}

void parallel_end(Trampoline& trampoline, Arguments& arguments) {
    set_busy(false);
    pass_on(trampoline, arguments, 0);
    close_region();
}

template <size_t words>
void wait(Trampoline& trampoline, Arguments& arguments) {
    const bool was_busy = set_busy(false);
    pass_on(trampoline, arguments, words);
    set_busy(was_busy);
}

template <size_t words>
void lock(Trampoline& trampoline, Arguments& arguments) {
    const bool was_busy = wait_for_lock();
    pass_on(trampoline, arguments, words);
    set_busy(was_busy);
}

void task(Trampoline& trampoline, Arguments& arguments) {
    if (!replace_body(arguments, run_task, nullptr)) runtime::count_loss(schema::Loss::openmp_not_measured);
    pass_on(trampoline, arguments, stack_words);
}

// It waits for its tasks.
void task_loop(Trampoline& trampoline, Arguments& arguments) {
    const bool was_busy = set_busy(false);
    task(trampoline, arguments);
    set_busy(was_busy);
}

struct EntryPoint {
    std::string_view name;  // after GOMP_
    Handler handle;
};

constexpr size_t loops_deep = 32;  // GOMP_doacross_wait has an argument for each

constexpr EntryPoint entry_points[] = {
    {"parallel", parallel},
    {"parallel_reductions", parallel},
    {"parallel_sections", parallel},
    {"parallel_loop_static", parallel},
    {"parallel_loop_dynamic", parallel},
    {"parallel_loop_guided", parallel},
    {"parallel_loop_runtime", parallel},
    {"parallel_loop_nonmonotonic_dynamic", parallel},
    {"parallel_loop_nonmonotonic_guided", parallel},
    {"parallel_loop_nonmonotonic_runtime", parallel},
    {"parallel_loop_maybe_nonmonotonic_runtime", parallel},
    {"parallel_start", parallel_start},
    {"parallel_sections_start", parallel_start},
    {"parallel_loop_static_start", parallel_start},
    {"parallel_loop_dynamic_start", parallel_start},
    {"parallel_loop_guided_start", parallel_start},
    {"parallel_loop_runtime_start", parallel_start},
    {"parallel_end", parallel_end},
    {"barrier", wait<0>},
    {"barrier_cancel", wait<0>},
    {"loop_end", wait<0>},
    {"loop_end_cancel", wait<0>},
    {"sections_end", wait<0>},
    {"sections_end_cancel", wait<0>},
    {"single_copy_start", wait<0>},
    {"single_copy_end", wait<0>},
    {"workshare_task_reduction_unregister", wait<0>},
    {"taskwait", wait<0>},
    {"taskwait_depend", wait<0>},
    {"taskgroup_end", wait<0>},
    {"critical_start", lock<0>},
    {"critical_name_start", lock<0>},
    {"ordered_start", lock<0>},
    {"doacross_wait", lock<loops_deep>},
    {"doacross_ull_wait", lock<loops_deep>},
    {"task", task},
    {"taskloop", task_loop},
    {"taskloop_ull", task_loop},
};

Handler handler_for(std::string_view name) {
    constexpr std::string_view prefix = "GOMP_";
    if (!name.starts_with(prefix)) return nullptr;
    name.remove_prefix(prefix.size());
    // A thread waits here for its turn, even if the iterations that it had did not enter the ordered section.
    if (name.starts_with("loop_") && name.find("_ordered_") != name.npos && name.ends_with("_next")) return lock<0>;
    const auto* found = std::ranges::find(entry_points, name, &EntryPoint::name);
    return found == std::end(entry_points) ? nullptr : found->handle;
}

// LLVM's and Intel's runtimes have these entry points too, and report what goes through them by OMPT.
bool is_gomp(const runtime::LinkedObject& object) {
    return !runtime::is_left_off(schema::Probe::openmp) && object.find("GOMP_parallel_start") &&
           object.find("omp_get_num_threads") && !object.find("__kmpc_fork_call");
}

std::optional<Trampoline> trampoline_for(const runtime::Import& import) {
    if (import.is_from_library || !is_gomp(import.definer)) return std::nullopt;
    return Trampoline{.handle = handler_for(import.name), .aid = import.definer.function("omp_get_num_threads")};
}

PARSCOPE_SYMBOL_PATCHER(
        .is_library = is_gomp, .is_wanted = [](std::string_view name) { return handler_for(name) != nullptr; },
        .trampoline_for = trampoline_for);

PARSCOPE_PROBE(.end_process = [] {
    runtime::count_loss(schema::Loss::openmp_not_measured, runtime::imports_missed(patcher));
});

}  // namespace
}  // namespace parscope::openmp
