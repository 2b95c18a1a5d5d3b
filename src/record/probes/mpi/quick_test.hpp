// A short cut from the entry point of a test to MPI, for the untimed polls of a tight loop, whose cost is mostly that
// of the frames on the way. It does what `dispatch` and the test's behaviour would.
#pragma once

#include "record/probes/mpi/dispatch.hpp"
#include "record/probes/mpi/tests.hpp"

namespace parscope::mpi {

template <class Test>
[[gnu::noinline]] Word settle_quick_test(runtime::Thread& thread, CallSite& site, Word* arguments, Word result) {
    Call call(thread, site, arguments, false);
    call.result = result;
    call.error = as_int(result);
    call.take_callback_ticks();
    call.count_untimed();
    Requests requests(call, Test::count(call), arguments[Test::handles_at], Requests::AlreadySaved());
    if (!call.settle_untimed(call.has_succeeded() && !Test::found(call, requests))) return result;
    Test::complete(call, requests);
    return call.finish();
}

PARSCOPE_INLINE bool may_take_short_cut(Call& call, int count, Word handles) {
    return call.may_go_untimed() && !world.concurrent && Requests::fit(call, count, handles);
}

template <class Test>
PARSCOPE_INLINE Word test_untimed(Call& call, int count) {
    Requests requests(call, count, call.arguments[Test::handles_at]);
    Test::supply(call, requests);
    return as_call_in_progress(call.thread, call.site, call.arguments, [&]() PARSCOPE_INLINED {
        call.call_untimed<Test::arity>();
        if (!call.has_succeeded() || call.thread.callback_ticks != 0 ||
            *as_pointer<int>(call.arguments[Test::answer_at]) != 0) [[unlikely]]
            return settle_quick_test<Test>(call.thread, call.site, call.arguments, call.result);
        call.count_untimed();
        call.settle_untimed(true);
        return call.result;
    });
}

template <class Test>
[[gnu::noinline]] Word dispatch_any_test(EntryPoint entry, Word* arguments, const void* return_address) {
    runtime::Thread* thread = runtime::current_thread;
    CallSite* site = is_ready(thread) ? known_site(caller_of(*thread), entry, return_address) : nullptr;
    if (site == nullptr) [[unlikely]]
        return dispatch(entry, arguments, return_address);
    caller_of(*thread).last_test = {return_key(entry, return_address), site};
    Call call(*thread, *site, arguments, false);
    if (!may_take_short_cut(call, Test::count(call), arguments[Test::handles_at])) [[unlikely]]
        return count(*thread, *site, arguments);
    return test_untimed<Test>(call, Test::count(call));
}

// Only the tightest of loops is compiled into the entry point: one that tests one request, from one place.
template <class Test>
PARSCOPE_INLINE Word dispatch_test(EntryPoint entry, Word* arguments, const void* return_address) {
    runtime::Thread* thread = runtime::current_thread;
    if (is_ready(thread) && caller_of(*thread).last_test.key == return_key(entry, return_address) &&
        is_up_to_date(caller_of(*thread))) [[likely]] {
        Call call(*thread, *caller_of(*thread).last_test.site, arguments, false);
        if (Test::count(call) == 1 && may_take_short_cut(call, 1, arguments[Test::handles_at])) [[likely]]
            return test_untimed<Test>(call, 1);
    }
    return dispatch_any_test<Test>(entry, arguments, return_address);
}

}  // namespace parscope::mpi
