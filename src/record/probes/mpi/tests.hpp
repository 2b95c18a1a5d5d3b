// MPI_Test and its three relatives: where their arguments are, and what counts as finding something. A test has found
// nothing if it had nothing to test. The statuses come last, and `answer_at` points to 0 after a plain failure.
#pragma once

#include "record/probes/mpi/requests.hpp"

namespace parscope::mpi {

// (request, flag, status)
struct TestOne {
    static constexpr size_t arity = 3, handles_at = 0, answer_at = 1;

    PARSCOPE_INLINE static int count(const Call& /*call*/) { return 1; }
    PARSCOPE_INLINE static void supply(const Call& call, Requests& requests) { requests.supply(call.arguments[2]); }
    PARSCOPE_INLINE static bool found(const Call& call, const Requests& requests) {
        return call.integer_behind(answer_at) != 0 && !requests.is_null(0);
    }
    PARSCOPE_INLINE static void complete(const Call& call, Requests& requests) {
        requests.complete_one(0, call.arguments[2]);
    }
};

struct TestSeveral {
    static constexpr size_t handles_at = 1;

    PARSCOPE_INLINE static int count(const Call& call) { return call.integer(0); }
    PARSCOPE_INLINE static void supply(const Call& call, Requests& requests) { requests.supply(call.arguments[4]); }
};

// (count, requests, flag, statuses)
struct TestAll : TestSeveral {
    static constexpr size_t arity = 4, answer_at = 2;

    PARSCOPE_INLINE static void supply(const Call& call, Requests& requests) {
        requests.supply_for_all(call.arguments[3]);
    }
    PARSCOPE_INLINE static bool found(const Call& call, const Requests& /*requests*/) {
        return call.integer_behind(answer_at) != 0;
    }
    PARSCOPE_INLINE static void complete(const Call& call, Requests& requests) {
        requests.complete_all(call.arguments[3]);
    }
};

// (count, requests, index, flag, status)
struct TestAny : TestSeveral {
    static constexpr size_t arity = 5, answer_at = 3;

    PARSCOPE_INLINE static bool found(const Call& call, const Requests& /*requests*/) {
        return call.integer_behind(answer_at) != 0 && call.integer_behind(2) >= 0;
    }
    PARSCOPE_INLINE static void complete(const Call& call, Requests& requests) {
        requests.complete_one(call.integer_behind(2), call.arguments[4]);
    }
};

// (count, requests, completed, indices, statuses)
struct TestSome : TestSeveral {
    static constexpr size_t arity = 5, answer_at = 2;

    PARSCOPE_INLINE static bool found(const Call& call, const Requests& /*requests*/) {
        return call.integer_behind(answer_at) > 0;
    }
    PARSCOPE_INLINE static void complete(const Call& call, Requests& requests) {
        requests.complete_many(call.integer_behind(answer_at), as_pointer<int>(call.arguments[3]), call.arguments[4]);
    }
};

}  // namespace parscope::mpi
