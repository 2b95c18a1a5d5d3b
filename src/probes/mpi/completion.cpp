// Waits and tests.
#include "probes/mpi/behaviours.hpp"
#include "probes/mpi/requests.hpp"

namespace parscope::mpi {
namespace {

// Whether a call that completes several requests got as far as saying which.
PARSCOPE_INLINE bool reported(const Call& call) {
    return succeeded(call.result) || as_int(call.result) == abi.error_in_status;
}

PARSCOPE_INLINE int integer_at(const Call& call, size_t position) {
    return call.arguments[position] == 0 ? -1 : *as_pointer<int>(call.arguments[position]);
}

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
    requests.supply(call.arguments[2]);
    requests.await_all();
    call.run<3>();
    if (reported(call)) requests.complete_many(INT32_MAX, nullptr, call.arguments[2]);
    return call.finish();
}

// (count, requests, index, status)
PARSCOPE_INLINE Word wait_for_any(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply(call.arguments[3]);
    requests.await_all();
    call.run<4>();
    requests.complete_one(integer_at(call, 2), call.arguments[3]);
    return call.finish();
}

// (count, requests, completed, indices, statuses)
PARSCOPE_INLINE Word wait_for_some(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply(call.arguments[4]);
    requests.await_all();
    call.run<5>();
    if (reported(call))
        requests.complete_many(integer_at(call, 2), as_pointer<int>(call.arguments[3]), call.arguments[4]);
    return call.finish();
}

// (request, flag, status). Like the other tests, it has found nothing if it had nothing to test.
PARSCOPE_INLINE Word test_for_one(Call& call) {
    Requests requests(call, 1, call.arguments[0]);
    requests.supply(call.arguments[2]);
    if (!call.poll<3>([&]() PARSCOPE_INLINED { requests.await_all(); },
                      [&]() PARSCOPE_INLINED { return integer_at(call, 1) != 0 && !requests.is_null(0); }))
        return call.result;
    requests.complete_one(0, call.arguments[2]);
    return call.finish();
}

// (count, requests, flag, statuses)
PARSCOPE_INLINE Word test_for_all(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply(call.arguments[3]);
    if (!call.poll<4>([&]() PARSCOPE_INLINED { requests.await_all(); },
                      [&]() PARSCOPE_INLINED { return integer_at(call, 2) != 0; }))
        return call.result;
    if (reported(call)) requests.complete_many(INT32_MAX, nullptr, call.arguments[3]);
    return call.finish();
}

// (count, requests, index, flag, status)
PARSCOPE_INLINE Word test_for_any(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply(call.arguments[4]);
    if (!call.poll<5>([&]() PARSCOPE_INLINED { requests.await_all(); },
                      [&]() PARSCOPE_INLINED { return integer_at(call, 3) != 0 && integer_at(call, 2) >= 0; }))
        return call.result;
    requests.complete_one(integer_at(call, 2), call.arguments[4]);
    return call.finish();
}

// (count, requests, completed, indices, statuses)
PARSCOPE_INLINE Word test_for_some(Call& call) {
    Requests requests(call, call.integer(0), call.arguments[1]);
    requests.supply(call.arguments[4]);
    if (!call.poll<5>([&]() PARSCOPE_INLINED { requests.await_all(); },
                      [&]() PARSCOPE_INLINED { return integer_at(call, 2) > 0; }))
        return call.result;
    if (reported(call))
        requests.complete_many(integer_at(call, 2), as_pointer<int>(call.arguments[3]), call.arguments[4]);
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
    return specialised<test_for_one>(thread, site, arguments);
}

Word behaviour::test_all(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<test_for_all>(thread, site, arguments);
}

Word behaviour::test_any(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<test_for_any>(thread, site, arguments);
}

Word behaviour::test_some(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<test_for_some>(thread, site, arguments);
}

// A poll that completes nothing.
Word behaviour::test_flag(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    return call.poll([] {}, [&] { return integer_at(call, site.function->result) > 0; }) ? call.finish() : call.result;
}

Word behaviour::free_request(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Communicator* unused = nullptr;
    if (arguments[0] != 0) {
        const WorldLock lock;
        Request* request = world.requests.find(handle_at(arguments[0]));
        if (request != nullptr && !request->is_spent()) {
            // A receive that is freed while it is active still takes a message, of which no status will ever tell.
            if (request->is_active && request->kind == PartKind::receive)
                runtime::count_loss(channel::Loss::freed_receives);
            unused = retire(*request, true);
        }
    }
    stop_using(unused);
    return plain(thread, site, arguments);
}

}  // namespace parscope::mpi
