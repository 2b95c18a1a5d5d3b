// The requests that one wait or test is given. A receive's sender and size are known only when it completes, and are
// counted for the call that started it.
#pragma once

#include "record/probes/mpi/request_object.hpp"
#include "record/probes/mpi/transfer.hpp"

namespace parscope::mpi {

// Forgets a request, or for a persistent one that is only completed, that it is active. Under the lock. Returns the
// communicator to stop using afterwards.
[[nodiscard]] PARSCOPE_INLINE Communicator* retire(Request& request, bool is_freed) {
    deactivate(request);
    if (request.is_persistent && !is_freed) [[unlikely]]
        return nullptr;
    request.is_kept = false;
    return request.communicator;
}

// MPI overwrites the handles of those that it completes, so they are saved first. Where another thread might be given
// such a handle at once, the requests are copied first too.
class Requests {
public:
    PARSCOPE_INLINE Requests(Call& call, int count, Word handles) : call_(call), given_(handles) {
        if (!fit(call, count, handles) && (count <= 0 || handles == 0 || !grow(scratch(), room_for(count))))
            [[unlikely]]
            return;
        count_ = count;
        saved_ = reinterpret_cast<Word*>(scratch().bytes);
        if (abi.handle_size == sizeof(Word)) {
            for (size_t i = 0; i < count_; i++) saved_[i] = as_pointer<Word>(handles)[i];
        } else {
            for (size_t i = 0; i < count_; i++) saved_[i] = as_pointer<uint32_t>(handles)[i];
        }
        if (call.concurrent) copy_all();
    }

    // Those that were saved for this very call by another frame, where threads take turns in MPI.
    struct AlreadySaved {};
    PARSCOPE_INLINE Requests(Call& call, int count, Word handles, AlreadySaved /*unused*/)
        : call_(call), given_(handles), count_(count) {
        saved_ = reinterpret_cast<Word*>(scratch().bytes);
    }

    // Whether the first constructor would save them without asking for memory.
    PARSCOPE_INLINE static bool fit(Call& call, int count, Word handles) {
        return count > 0 && handles != 0 && room_for(count) <= caller_of(call.thread).scratch.size;
    }

    Requests(const Requests&) = delete;
    Requests& operator=(const Requests&) = delete;

    PARSCOPE_INLINE ~Requests() {
        if (call_.concurrent)
            for (size_t i = 0; i < count_; i++) stop_using(copies()[i].communicator, true);
    }

    // Gives the call statuses to fill where the program ignores them.
    PARSCOPE_INLINE void supply(Word& statuses) {
        if (statuses == abi.status_ignore && count_ > 0) statuses = as_word(saved_ + count_);
    }

    // The same for MPI_Waitall and MPI_Testall, unless the requests themselves can be read.
    PARSCOPE_INLINE void supply_for_all(Word& statuses) {
        if (statuses != abi.status_ignore) return;
        if (abi.status_in_request == 0 || (call_.concurrent && !watch_all())) supply(statuses);
    }

    PARSCOPE_INLINE void await_all() {
        for (size_t i = 0; i < count_; i++) {
            const Request* request = find(i);
            if (request == nullptr) continue;
            await(call_, *request);
            awaited_++;
        }
    }

    PARSCOPE_INLINE bool is_null(size_t index) const { return count_ == 0 || saved_[index] == abi.request_null; }

    // For the calls that complete one request. A call that fails has either freed it, or was refused.
    PARSCOPE_INLINE void complete_one(int index, Word status) {
        if (static_cast<size_t>(index) >= count_) [[unlikely]]
            return;
        const bool has_succeeded = call_.has_succeeded();
        if (has_succeeded || handle_at(given_, index) != saved_[index]) [[likely]]
            complete(index, status, has_succeeded, call_.busy);
    }

    // The n-th status belongs to the n-th of `indices`, or without those to the n-th request.
    PARSCOPE_INLINE void complete_many(int count, const int* indices, Word status) {
        if (!call_.has_succeeded() && call_.error != abi.error_in_status) [[unlikely]]
            return forget_freed();
        const size_t reported = std::min<size_t>(std::max(count, 0), count_);
        const Ticks share = call_.share_among(indices == nullptr && awaited_ != 0 ? awaited_ : reported);
        for (size_t i = 0; i < reported; i++, status += abi.status_size) {
            const size_t index = indices != nullptr ? indices[i] : i;
            int error = 0;
            if (!call_.has_succeeded()) [[unlikely]] {
                error = status_error(status);
                if (error == abi.error_pending) continue;
            }
            if (indices == nullptr || index < count_) complete(index, status, error == 0, share);
        }
    }

    PARSCOPE_INLINE void complete_all(Word statuses) {
        if (statuses != abi.status_ignore) return complete_many(INT32_MAX, nullptr, statuses);
        const Ticks share = call_.share_among(awaited_ != 0 ? awaited_ : count_);
        for (size_t i = 0; i < count_; i++) {
            Request* const request = find(i);
            if (request == nullptr) continue;
            // Even a call that succeeds may leave one that has failed, and one that fails may not have looked.
            const bool is_held = as_pointer<Word>(given_)[i] == saved_[i];
            if (is_held && (!is_complete(saved_[i]) || (!call_.has_succeeded() && !request->is_persistent))) continue;
            // Open MPI gives the object of a one-sided request back to the heap.
            if (request->kind == PartKind::access && !is_held) [[unlikely]] {
                complete(i, *request, 0, call_.has_succeeded(), share);
                continue;
            }
            const Word status = is_held || !call_.concurrent ? status_in(saved_[i])
                                : is_watched(*request)       ? as_word(scratch().status(count_, i))
                                                             : status_in(abi.request_null);
            complete(i, *request, status, status_error(status) == 0, share);
        }
    }

private:
    PARSCOPE_INLINE Scratch& scratch() const { return caller_of(call_.thread).scratch; }

    // Those from MPI_PROC_NULL share one object.
    PARSCOPE_INLINE static bool is_watched(const Request& request) {
        return request.kind == PartKind::receive && !request.is_persistent && request.peer != schema::no_peer;
    }

    PARSCOPE_INLINE bool watch_all() {
        for (size_t i = 0; i < count_; i++)
            if (copies()[i].is_active && is_watched(copies()[i]) && !copy_status_when_freed(saved_[i])) return false;
        scratch().handles = given_;
        scratch().watched = count_;
        return true;
    }

    // After a call that did not get as far as saying what it has completed.
    PARSCOPE_INLINE void forget_freed() {
        for (size_t i = 0; i < count_; i++)
            if (handle_at(given_, i) != saved_[i]) complete(i, 0, false, 0);
    }

    PARSCOPE_INLINE static size_t room_for(int count) {
        return static_cast<uint32_t>(count) * (sizeof(Word) + max_status_size + sizeof(Request));
    }

    [[gnu::cold, gnu::noinline]] static bool grow(Scratch& scratch, size_t size) {
        runtime::release(scratch.bytes, scratch.size);
        scratch.watched = 0;
        scratch.bytes = static_cast<char*>(runtime::allocate(std::bit_ceil(size)));
        scratch.size = scratch.bytes == nullptr ? 0 : std::bit_ceil(size);
        return scratch.bytes != nullptr;
    }

    PARSCOPE_INLINE Request* copies() const {
        return as_pointer<Request>(as_word(saved_ + count_) + count_ * max_status_size);
    }

    PARSCOPE_INLINE void copy_all() {
        scratch().watched = 0;
        const WorldLock lock(true);
        for (size_t i = 0; i < count_; i++) {
            const Request* request = world.requests.find(saved_[i]);
            Request& copy = copies()[i];
            if (request == nullptr || !request->is_active) {
                copy.is_active = false;
                copy.communicator = nullptr;
                continue;
            }
            copy_request(copy, *request);
            if (copy.communicator != nullptr) use(copy.communicator, true);
        }
    }

    PARSCOPE_INLINE Request* find(size_t index) const {
        Request* request = call_.concurrent ? &copies()[index] : world.requests.find(saved_[index]);
        return request != nullptr && request->is_active ? request : nullptr;
    }

    // `time` is its arrays' share of this call.
    PARSCOPE_INLINE void complete(size_t index, Word status, bool has_succeeded, Ticks time) {
        if (Request* const request = find(index)) [[likely]]
            complete(index, *request, status, has_succeeded, time);
    }

    PARSCOPE_INLINE void complete(size_t index, Request& request, Word status, bool has_succeeded, Ticks time) {
        if (has_succeeded) [[likely]]
            count(request, status);
        if (!call_.concurrent) {
            request.buffers.add_time(time);
            return stop_using(retire(request, false), false);
        }
        Communicator* unused = nullptr;
        {
            const WorldLock lock(true);
            request.buffers.add_time(time);
            Request* original = world.requests.find(saved_[index]);
            if (original != nullptr && original->is_active && original->serial == request.serial)
                unused = retire(*original, false);
        }
        stop_using(unused, true);
    }

    PARSCOPE_INLINE void count_receive(Request& receive, Word status) {
        const bool is_message = resolve(*receive.communicator, receive, status);
        const WorldLock lock(call_.concurrent);
        count_transfer(*receive.site, receive.buffers, receive.sent_bytes, receive.received_bytes, receive.posting);
        if (!is_message) [[unlikely]]
            return;
        count_received(*receive.communicator, receive);
        log_part(call_, PartKind::receive, receive, receive.received_bytes, receive.posted);
    }

    // It must keep its wildcards and its size.
    PARSCOPE_INLINE void count_persistent_receive(const Request& receive, Word status) {
        Request copy;
        copy_request(copy, receive);
        count_receive(copy, status);
    }

    PARSCOPE_INLINE void count(Request& request, Word status) {
        if (request.kind == PartKind::receive) {
            if (request.is_persistent) return count_persistent_receive(request, status);
            count_receive(request, status);
        } else if (request.is_cancelling && request.kind == PartKind::send && read_status(status).cancelled) {
            take_back_send(request);
            if (request.peer != schema::no_peer) log_part(call_, PartKind::send_cancelled, request, 0, request.posted);
        } else if (!call_.kept) {
            return;
        } else if (request.kind == PartKind::collective) {
            log_part(call_, PartKind::collective_done, request, 0, request.posted);
            if (request.needs == schema::Needs::neighbours)
                log_neighbours(call_.thread.log, *request.communicator, call_.start);
        } else if (request.peer != schema::no_peer) {
            log_part(call_, PartKind::send_done, request, request.sent_bytes, request.posted);
        } else if (request.kind == PartKind::access) {
            log_part(call_, PartKind::target, {.peer = Rank(request.rank), .identity = request.identity},
                     request.sent_bytes, request.posted);
        }
    }

    Call& call_;
    const Word given_;
    size_t count_ = 0;
    size_t awaited_ = 0;
    Word* saved_ = nullptr;  // then the statuses, then the copies
};

}  // namespace parscope::mpi
