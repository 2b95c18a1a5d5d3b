// Waits and tests.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/tests.hpp"

namespace parscope::mpi {
namespace {

// (request, status)
PARSCOPE_INLINE Word wait_for_one(Call& call) {
    Requests requests(call, 1, call.arguments[0]);
    requests.supply(call.arguments[1]);
    requests.await_all();
    call.run<2>();
    requests.complete_one(0, call.arguments[1]);
    return call.finish();
}

// (count, requests, statuses)
PARSCOPE_INLINE Word wait_for_all(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply_for_all(call.arguments[2]);
    requests.await_all();
    call.run<3>();
    requests.complete_all(call.arguments[2]);
    return call.finish();
}

// (count, requests, index, status)
PARSCOPE_INLINE Word wait_for_any(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply(call.arguments[3]);
    requests.await_all();
    call.run<4>();
    requests.complete_one(call.integer_behind(2), call.arguments[3]);
    return call.finish();
}

// (count, requests, completed, indices, statuses)
PARSCOPE_INLINE Word wait_for_some(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply(call.arguments[4]);
    requests.await_all();
    call.run<5>();
    requests.complete_many(call.integer_behind(2), as_pointer<int>(call.arguments[3]), call.arguments[4]);
    return call.finish();
}

template <class Test>
PARSCOPE_INLINE Word test_for(Call& call) {
    Requests requests(call, Test::count(call), call.arguments[Test::handles_at]);
    Test::supply(call, requests);
    if (!call.poll<Test::arity>([&]() PARSCOPE_INLINED { requests.await_all(); },
                                [&]() PARSCOPE_INLINED { return Test::found(call, requests); }))
        return call.result;
    Test::complete(call, requests);
    return call.finish();
}

}  // namespace

Word behaviour::wait(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<wait_for_one>(thread, site, arguments);
}

Word behaviour::wait_all(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<wait_for_all>(thread, site, arguments);
}

Word behaviour::wait_any(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<wait_for_any>(thread, site, arguments);
}

Word behaviour::wait_some(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<wait_for_some>(thread, site, arguments);
}

Word behaviour::test(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<test_for<TestOne>>(thread, site, arguments);
}

Word behaviour::test_all(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<test_for<TestAll>>(thread, site, arguments);
}

Word behaviour::test_any(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<test_for<TestAny>>(thread, site, arguments);
}

Word behaviour::test_some(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<test_for<TestSome>>(thread, site, arguments);
}

// A poll that completes nothing.
Word behaviour::test_flag(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    return call.poll([] {}, [&] { return call.integer_behind(site.function->result) > 0; }) ? call.finish()
                                                                                            : call.result;
}

// Whether it is cancelled shows only as it completes.
Word behaviour::cancel(runtime::Thread& thread, CallSite& site, Word* arguments) {
    if (arguments[0] != 0) {
        const WorldLock lock;
        Request* request = world.requests.find(handle_at(arguments[0]));
        if (request != nullptr && request->is_active) request->is_cancelling = true;
    }
    return plain(thread, site, arguments);
}

Word behaviour::free_request(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Communicator* unused = nullptr;
    if (arguments[0] != 0) {
        const WorldLock lock;
        Request* request = world.requests.find(handle_at(arguments[0]));
        if (request != nullptr && !request->is_spent()) {
            // A receive that is freed while it is active still takes a message, of which no status will ever tell.
            if (request->is_active && request->kind == PartKind::receive)
                runtime::count_loss(schema::Loss::freed_receives);
            unused = retire(*request, true);
        }
    }
    stop_using(unused);
    return plain(thread, site, arguments);
}

}  // namespace parscope::mpi
