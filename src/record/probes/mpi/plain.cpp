// Calls that are only counted and timed.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/call.hpp"
#include "record/runtime/probe.hpp"

namespace parscope::mpi {
namespace {

// Packing and reducing take as long as their data is large.
bool is_surely_small(const Call& call) {
    constexpr uint64_t max_bytes = 1024;
    const size_t count_at = call.function.count;
    return count_at == 0 ||
           call.site.type.is_surely_at_most(max_bytes, call.count(count_at), call.arguments[count_at + 1]);
}

// The table tells behaviours apart by their addresses, so each has a function of its own. Once a site's calls are not
// all timed, none is an event: to the log they are then a part of the computation.
Word count_only(runtime::Thread& thread, CallSite& site, Word* arguments, bool is_event = true) {
    Call call(thread, site, arguments);
    const bool is_tiny = call.function.may_go_untimed && is_surely_small(call);
    if (is_tiny && site.stride.skips()) {
        const Word result = forward(call.function, site.next, arguments);
        count_untimed(thread, site);
        return result;
    }
    if (is_event && !(is_tiny && site.stride.has_stepped_down())) {
        call.run();
        call.finish();
    } else {
        call.run_unlogged();
    }
    if (is_tiny) {
        const Ticks estimate = site.stride.time(caller_of(thread).allowance, call.start, call.start + call.busy);
        if (estimate != 0) site.counters.count_untimed(0, estimate);
        thread.mpi_ticks += estimate;
    } else if (call.function.count != 0 && call.has_succeeded()) {
        call.bytes(call.function.count, call.function.count + 1);  // which learns the datatype
    }
    return call.result;
}

}  // namespace

Word behaviour::plain(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return count_only(thread, site, arguments);
}

// Programs read the time in the tightest of loops. In the log that would spend the budget, and hide long gaps.
Word behaviour::timer(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return count_only(thread, site, arguments, false);
}

Word behaviour::control(runtime::Thread& thread, CallSite& site, Word* arguments) {
    const Word result = count_only(thread, site, arguments);
    for (const runtime::Probe& probe : runtime::probes())
        if (probe.control != nullptr) probe.control(thread, as_int(arguments[0]), arguments[1], site.caller);
    return result;
}

Word behaviour::forget_group(runtime::Thread& thread, CallSite& site, Word* arguments) {
    world.freed_groups++;
    return count_only(thread, site, arguments);
}

Word behaviour::free_type(runtime::Thread& thread, CallSite& site, Word* arguments) {
    freed_types++;
    return count_only(thread, site, arguments);
}

}  // namespace parscope::mpi
