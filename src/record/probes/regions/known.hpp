// What a process's threads share: things that are known by a key, of which there may be only so many.
#pragma once

#include <new>

#include "record/runtime/flat_map.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/spin_lock.hpp"

namespace parscope::regions {

// Only for a thread that has `Entered`, so that no signal handler waits for the lock.
template <class Value, uint32_t capacity>
class Known {
public:
    // Calls `use(value)` under the lock. A new value is zeroed. False if there is no room for it.
    template <class Use>
    bool with(uint64_t key, Use use, bool is_spare = false) {
        const runtime::Locked locked(lock_);
        Value* value = values_.size() < capacity || is_spare ? values_.insert(key) : values_.find(key);
        if (value != nullptr) use(*value);
        return value != nullptr;
    }

    // Zeroed if the key is unknown.
    Value value(uint64_t key) {
        const runtime::Locked locked(lock_);
        const Value* value = values_.find(key);
        return value != nullptr ? *value : Value{};
    }

    // For changing what a value points to.
    runtime::SpinLock& lock() { return lock_; }

    // In a forked child, where another thread may have held the lock.
    void forget() { new (this) Known(); }

private:
    runtime::SpinLock lock_;
    runtime::FlatMap<Value> values_;
};

}  // namespace parscope::regions
