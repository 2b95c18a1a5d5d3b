// A large table of which most programs use only the beginning. Even pages that are never touched count against
// `ulimit -v`, so the rest is mapped when it is first written to. Safe in a signal handler.
#pragma once

#include <array>
#include <atomic>

#include "record/runtime/mappings.hpp"

namespace parscope::runtime {

// Values begin as zeroed bytes, and never move.
template <class Value, size_t usual, size_t capacity>
class LazyArray {
public:
    // Null from `capacity` on, and for a place that `make` has not yet made.
    [[gnu::always_inline]] Value* find(size_t place) {
        if (place < usual) [[likely]]
            return &first_[place];
        Value* const rest = rest_.load(std::memory_order_acquire);
        return rest != nullptr && place < capacity ? &rest[place - usual] : nullptr;
    }

    // Null from `capacity` on, and without memory.
    Value* make(size_t place) {
        constexpr size_t bytes = (capacity - usual) * sizeof(Value);
        if (place >= usual && place < capacity && rest_.load(std::memory_order_acquire) == nullptr) {
            auto* const rest = static_cast<Value*>(map_private(bytes));
            Value* none = nullptr;
            if (rest != nullptr && !rest_.compare_exchange_strong(none, rest)) unmap_private(rest, bytes);
        }
        return find(place);
    }

    // For a place that has been made.
    [[gnu::always_inline]] Value& operator[](size_t place) {
        return place < usual ? first_[place] : rest_.load(std::memory_order_acquire)[place - usual];
    }

private:
    std::array<Value, usual> first_{};
    std::atomic<Value*> rest_{nullptr};
};

}  // namespace parscope::runtime
