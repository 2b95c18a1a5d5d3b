// Keeps a communicator's description alive while a call or a request needs it.
#pragma once

#include "probes/mpi/world.hpp"

namespace parscope::mpi {

// A locked instruction is paid for only where threads need it.
template <class Number>
[[gnu::always_inline]] inline Number add_shared(std::atomic<Number>& number, Number amount) {
    if (world.concurrent) return number.fetch_add(amount) + amount;
    const Number sum = number.load(std::memory_order_relaxed) + amount;
    number.store(sum, std::memory_order_relaxed);
    return sum;
}

[[gnu::always_inline]] inline Communicator* use(Communicator* communicator) {
    add_shared(communicator->users, 1);
    return communicator;
}

// Not under the lock.
[[gnu::always_inline]] inline void stop_using(Communicator* communicator) {
    if (communicator != nullptr && add_shared(communicator->users, -1) == 0) [[unlikely]]
        destroy(communicator);
}

// The communicator or window of a call. Before the call its handle may be invalid, so it is only looked up.
class InUse {
public:
    [[gnu::always_inline]] explicit InUse(Word argument, runtime::FlatMap<Known>& table = world.communicators)
        : handle_(as_handle(argument)) {
        const WorldLock lock;
        const Known* known = table.find(handle_);
        if (known != nullptr && known->communicator != nullptr) [[likely]]
            communicator_ = use(known->communicator);
    }
    InUse(const InUse&) = delete;
    InUse& operator=(const InUse&) = delete;
    [[gnu::always_inline]] ~InUse() { stop_using(communicator_); }

    // After the call has succeeded: describes a communicator whose creation was not seen.
    [[gnu::always_inline]] bool is_described() {
        if (communicator_ == nullptr) [[unlikely]]
            communicator_ = adopt(handle_);
        return communicator_ != nullptr;
    }

    explicit operator bool() const { return communicator_ != nullptr; }
    Communicator* operator->() const { return communicator_; }
    Communicator& operator*() const { return *communicator_; }
    Word handle() const { return handle_; }

private:
    static Communicator* adopt(Word handle);

    Word handle_;
    Communicator* communicator_ = nullptr;
};

}  // namespace parscope::mpi
