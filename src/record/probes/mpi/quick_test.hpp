// A short cut from the entry point of a test to MPI, for the untimed polls of a tight loop, whose cost is mostly that
// of the frames on the way. It does what `dispatch` and the test's behaviour would.
#pragma once

#include "record/probes/mpi/dispatch.hpp"
#include "record/probes/mpi/tests.hpp"

namespace parscope::mpi {

template <class Test>
[[gnu::noinline]] Word settle_quick_test(runtime::Thread& thread, CallSite& site, Word* arguments, Word result,
                                         int error, Ticks busy) {
    Call call(thread, site, arguments, false);
    call.result = result;
    call.error = error;
    call.busy = busy;
    Requests requests(call, Test::count(call), arguments[Test::handles_at], Requests::AlreadySaved());
    if (!call.settle_untimed(call.has_succeeded() && !Test::found(call, requests))) return result;
    Test::complete(call, requests);
    return call.finish();
}

PARSCOPE_INLINE CallSite* site_of_test(Caller& caller, EntryPoint entry, const void* return_address) {
    const uint64_t key = return_key(entry, return_address);
    if (caller.last_test.key == key && is_up_to_date(caller)) [[likely]]
        return caller.last_test.site;
    CallSite* site = known_site<true>(caller, entry, return_address);
    if (site != nullptr) caller.last_test = {key, site};
    return site;
}

template <class Test>
PARSCOPE_INLINE Word dispatch_test(EntryPoint entry, Word* arguments, const void* return_address) {
    runtime::Thread* thread = runtime::current_thread;
    CallSite* site = is_ready(thread) ? site_of_test(caller_of(*thread), entry, return_address) : nullptr;
    if (site == nullptr || world.concurrent) [[unlikely]]
        return dispatch(entry, arguments, return_address);
    Call call(*thread, *site, arguments, false);
    if (!call.may_go_untimed() || !Requests::fit(call, Test::count(call), arguments[Test::handles_at])) [[unlikely]]
        return dispatch(entry, arguments, return_address);

    Requests requests(call, Test::count(call), arguments[Test::handles_at]);
    Test::supply(call, requests);
    return as_call_in_progress(*thread, *site, arguments, [&]() PARSCOPE_INLINED {
        call.run_untimed<Test::arity>();
        if (!call.has_succeeded() || call.integer_behind(Test::answer_at) != 0) [[unlikely]]
            return settle_quick_test<Test>(*thread, *site, arguments, call.result, call.error, call.busy);
        call.settle_untimed(true);
        return call.result;
    });
}

}  // namespace parscope::mpi
