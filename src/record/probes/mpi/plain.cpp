// Calls that are only counted and timed.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/call.hpp"
#include "record/runtime/probe.hpp"

namespace parscope::mpi {
namespace {

// The table tells behaviours apart by their addresses, so each has a function of its own.
Word count_only(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    call.run();
    return call.finish();
}

}  // namespace

Word behaviour::plain(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return count_only(thread, site, arguments);
}

// Programs read the time in the tightest of loops. In the log that would spend the budget, and hide long gaps.
Word behaviour::timer(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return Call(thread, site, arguments).run_unlogged();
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
