// Waits and tests. A receive's sender and size are known only here, and are counted for the call that started it.
#include "probes/mpi/behaviours.hpp"
#include "probes/mpi/transfer.hpp"

namespace parscope::mpi {
namespace {

using Kind = Request::Kind;

// Forgets a request, or for a persistent one that is only completed, that it is active. Under the lock. Returns the
// communicator to stop using afterwards.
[[nodiscard]] PARSCOPE_INLINE Communicator* retire(Request& request, bool is_freed) {
    deactivate(request);
    if (request.is_persistent && !is_freed) return nullptr;
    request.kind = Kind::none;
    return request.communicator;
}

// The requests of one call. MPI overwrites the handles of those that it completes, so they are saved first. Where
// another thread might be given such a handle at once, the requests are copied first too.
class Requests {
public:
    PARSCOPE_INLINE Requests(Call& call, int count, Word handles) : call_(call) {
        if (count <= 0 || handles == 0) [[unlikely]]
            return;
        Scratch& scratch = caller_of(call.thread).scratch;
        const size_t size = count * (sizeof(Word) + largest_status_size + sizeof(Request));
        if (size > scratch.size && !grow(scratch, size)) [[unlikely]]
            return;
        count_ = count;
        handles_ = reinterpret_cast<Word*>(scratch.bytes);
        for (int i = 0; i < count; i++) handles_[i] = handle_at(handles, i);
        if (world.concurrent) [[unlikely]]
            copy_all();
    }
    Requests(const Requests&) = delete;
    Requests& operator=(const Requests&) = delete;

    PARSCOPE_INLINE ~Requests() {
        if (is_copied_) [[unlikely]]
            for (int i = 0; i < count_; i++) stop_using(copies()[i].communicator);
    }

    // Gives the call statuses to fill where the program ignores them.
    PARSCOPE_INLINE void supply(Word& statuses) {
        if (statuses == abi.status_ignore && count_ > 0) statuses = as_word(handles_ + count_);
        statuses_ = statuses;
    }

    PARSCOPE_INLINE void await_all() {
        for (int i = 0; i < count_; i++)
            if (const Request* request = find(i)) await(call_, *request);
    }

    PARSCOPE_INLINE bool is_null(int index) const { return count_ == 0 || handles_[index] == abi.request_null; }

    // For the calls that complete one request. One that failed is complete too.
    PARSCOPE_INLINE void complete_one(int index) {
        if (index >= 0 && index < count_) complete(index, succeeded(call_.result) ? statuses_ : 0);
    }

    // The n-th status belongs to the n-th of `indices`, or without those to the n-th request.
    PARSCOPE_INLINE void complete_many(int count, const int* indices) {
        const bool some_failed = !succeeded(call_.result);
        for (int i = 0; i < std::min(count, count_); i++) {
            const Word status = statuses_ + i * abi.status_size;
            const int error = some_failed ? status_error(status) : 0;
            const int index = indices != nullptr ? indices[i] : i;
            if (error != abi.error_pending && index >= 0 && index < count_) complete(index, error == 0 ? status : 0);
        }
    }

    PARSCOPE_INLINE void complete_all() { complete_many(count_, nullptr); }

private:
    static bool grow(Scratch& scratch, size_t size) {
        runtime::release(scratch.bytes, scratch.size);
        scratch.bytes = static_cast<char*>(runtime::allocate(std::bit_ceil(size)));
        scratch.size = scratch.bytes == nullptr ? 0 : std::bit_ceil(size);
        return scratch.bytes != nullptr;
    }

    PARSCOPE_INLINE Request* copies() const {
        return reinterpret_cast<Request*>(handles_ + count_ * (1 + largest_status_size / sizeof(Word)));
    }

    PARSCOPE_INLINE void copy_all() {
        is_copied_ = true;
        const WorldLock lock;
        for (int i = 0; i < count_; i++) {
            const Request* request = world.requests.find(handles_[i]);
            Request& copy = copies()[i] = request != nullptr && request->is_active ? *request : Request{};
            if (copy.communicator != nullptr) use(copy.communicator);
        }
    }

    PARSCOPE_INLINE Request* find(int index) const {
        Request* request = is_copied_ ? &copies()[index] : world.requests.find(handles_[index]);
        return request != nullptr && request->is_active ? request : nullptr;
    }

    // Without a status, the request has failed.
    PARSCOPE_INLINE void complete(int index, Word status) {
        Request* const request = find(index);
        if (request == nullptr) return;
        if (status != 0) count(*request, status);
        Communicator* unused = nullptr;
        {
            const WorldLock lock;
            Request* original = is_copied_ ? world.requests.find(handles_[index]) : request;
            if (original != nullptr && original->is_active && original->serial == request->serial)
                unused = retire(*original, false);
        }
        stop_using(unused);
    }

    PARSCOPE_INLINE void count(const Request& request, Word status) {
        if (request.kind == Kind::collective) {
            log_part(call_, PartKind::collective_done, request, 0, request.posted);
        } else if (request.kind == Kind::receive) {
            Request message = request;
            const bool is_message = resolve(*request.communicator, message, status);
            const WorldLock lock;
            request.site->counters.count_transfer(message.sent_bytes, message.received_bytes, message.posting);
            if (!is_message) return;
            count_received(*request.communicator, message);
            log_part(call_, PartKind::receive, message, message.received_bytes, message.posted);
        } else if (request.peer != channel::no_peer) {
            log_part(call_, PartKind::send_done, request, request.sent_bytes, request.posted);
        }
    }

    Call& call_;
    int count_ = 0;
    bool is_copied_ = false;
    Word* handles_ = nullptr;  // then the statuses, then the copies
    Word statuses_ = 0;
};

// Whether a call that completes several requests got as far as saying which.
PARSCOPE_INLINE bool reported(const Call& call) {
    return succeeded(call.result) || as_int(call.result) == abi.error_in_status;
}

PARSCOPE_INLINE int integer_at(Word pointer) { return pointer == 0 ? -1 : *as_pointer<int>(pointer); }

}  // namespace

// (request, status)
Word behaviour::wait(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, 1, arguments[0]);
    requests.supply(arguments[1]);
    requests.await_all();
    call.run<2>();
    requests.complete_one(0);
    return call.finish();
}

// (count, requests, statuses)
Word behaviour::wait_all(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, call.integer(0), arguments[1]);
    requests.supply(arguments[2]);
    requests.await_all();
    call.run<3>();
    if (reported(call)) requests.complete_all();
    return call.finish();
}

// (count, requests, index, status)
Word behaviour::wait_any(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, call.integer(0), arguments[1]);
    requests.supply(arguments[3]);
    requests.await_all();
    call.run<4>();
    requests.complete_one(integer_at(arguments[2]));
    return call.finish();
}

// (count, requests, completed, indices, statuses)
Word behaviour::wait_some(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, call.integer(0), arguments[1]);
    requests.supply(arguments[4]);
    requests.await_all();
    call.run<5>();
    if (reported(call)) requests.complete_many(integer_at(arguments[2]), as_pointer<int>(arguments[3]));
    return call.finish();
}

// (request, flag, status). Like the other tests, it has found nothing if it had nothing to test.
Word behaviour::test(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, 1, arguments[0]);
    requests.supply(arguments[2]);
    if (!call.poll<3>([&] { requests.await_all(); },
                      [&] { return integer_at(arguments[1]) != 0 && !requests.is_null(0); }))
        return call.result;
    requests.complete_one(0);
    return call.finish();
}

// (count, requests, flag, statuses)
Word behaviour::test_all(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, call.integer(0), arguments[1]);
    requests.supply(arguments[3]);
    if (!call.poll<4>([&] { requests.await_all(); }, [&] { return integer_at(arguments[2]) != 0; })) return call.result;
    if (reported(call)) requests.complete_all();
    return call.finish();
}

// (count, requests, index, flag, status)
Word behaviour::test_any(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, call.integer(0), arguments[1]);
    requests.supply(arguments[4]);
    if (!call.poll<5>([&] { requests.await_all(); },
                      [&] { return integer_at(arguments[3]) != 0 && integer_at(arguments[2]) >= 0; }))
        return call.result;
    requests.complete_one(integer_at(arguments[2]));
    return call.finish();
}

// (count, requests, completed, indices, statuses)
Word behaviour::test_some(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Requests requests(call, call.integer(0), arguments[1]);
    requests.supply(arguments[4]);
    if (!call.poll<5>([&] { requests.await_all(); }, [&] { return integer_at(arguments[2]) > 0; })) return call.result;
    if (reported(call)) requests.complete_many(integer_at(arguments[2]), as_pointer<int>(arguments[3]));
    return call.finish();
}

// A poll that completes nothing.
Word behaviour::test_flag(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    return call.poll([] {}, [&] { return integer_at(arguments[site.function->result]) > 0; }) ? call.finish()
                                                                                              : call.result;
}

Word behaviour::free_request(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Communicator* unused = nullptr;
    if (arguments[0] != 0) {
        const WorldLock lock;
        Request* request = world.requests.find(handle_at(arguments[0]));
        if (request != nullptr && !request->is_spent()) {
            // A receive that is freed while it is active still takes a message, of which no status will ever tell.
            if (request->is_active && request->kind == Kind::receive) runtime::count_loss(channel::Loss::freed_receives);
            unused = retire(*request, true);
        }
    }
    stop_using(unused);
    return plain(thread, site, arguments);
}

}  // namespace parscope::mpi
