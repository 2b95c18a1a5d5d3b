// Keeps a communicator's description alive while a call or a request needs it.
#pragma once

#include "record/probes/mpi/world.hpp"

namespace parscope::mpi {

// A locked instruction is paid for only where threads need it.
[[gnu::always_inline]] inline int32_t add_users(Communicator& communicator, int32_t amount, bool concurrent) {
    if (!concurrent) return communicator.users += amount;
    return communicator.is_permanent ? 1 : std::atomic_ref(communicator.users) += amount;
}

[[gnu::always_inline]] inline Communicator* use(Communicator* communicator, bool concurrent = world.concurrent) {
    add_users(*communicator, 1, concurrent);
    return communicator;
}

// Not under the lock.
[[gnu::always_inline]] inline void stop_using(Communicator* communicator, bool concurrent = world.concurrent) {
    if (communicator != nullptr && add_users(*communicator, -1, concurrent) == 0) [[unlikely]]
        destroy(communicator);
}

// The communicator or window of a call. Before the call its handle may be invalid, so it is only looked up.
class InUse {
public:
    [[gnu::always_inline]] explicit InUse(Word argument, runtime::FlatMap<Known>& table = world.communicators,
                                          bool concurrent = world.concurrent)
        : handle_(as_handle(argument)), is_counted_(concurrent) {
        if (concurrent && &table == &world.communicators && handle_ == abi.comm_world && world.comm_world != nullptr) {
            communicator_ = world.comm_world;
            return;
        }
        const WorldLock lock(concurrent);
        const Known* known = table.find(handle_);
        if (known != nullptr && known->communicator != nullptr) [[likely]]
            communicator_ = concurrent ? use(known->communicator, true) : known->communicator;
    }
    InUse(const InUse&) = delete;
    InUse& operator=(const InUse&) = delete;
    [[gnu::always_inline]] ~InUse() {
        if (is_counted_) stop_using(communicator_);
    }

    // After the call has succeeded: describes a communicator whose creation was not seen.
    [[gnu::always_inline]] bool is_described() {
        if (communicator_ == nullptr) [[unlikely]] {
            communicator_ = adopt(handle_);
            is_counted_ = true;
        }
        return communicator_ != nullptr;
    }

    explicit operator bool() const { return communicator_ != nullptr; }
    Communicator* operator->() const { return communicator_; }
    Communicator& operator*() const { return *communicator_; }
    Word handle() const { return handle_; }

private:
    [[gnu::cold]] static Communicator* adopt(Word handle);

    Word handle_;
    bool is_counted_;  // as a user, which matters only if another thread can free it meanwhile
    Communicator* communicator_ = nullptr;
};

}  // namespace parscope::mpi
