// A hash table from non-zero words to plain values, for the paths that every call takes.
#pragma once

#include <bit>
#include <cstdint>

#include "record/runtime/memory.hpp"

namespace parscope::runtime {

// Nothing is erased. A value that says it `is_spent()` is dropped when the table would otherwise grow. An insertion
// may move all values. There is no destructor, so that a global one stays usable while the process exits.
template <class Value>
class FlatMap {
public:
    // The key 0 finds a zeroed value, which must stay so.
    [[gnu::always_inline]] Value* find(uint64_t key) const {
        for (uint32_t index = hash(key);; index++) {
            Slot& slot = slots_[index & mask_];
            if (slot.key == key) [[likely]]
                return &slot.value;
            if (slot.key == 0) return nullptr;
        }
    }

    // The key's value, zeroed if it is new. Null without memory.
    [[gnu::always_inline]] Value* insert(uint64_t key) {
        if (key == 0) [[unlikely]]
            return nullptr;
        Value* value = find(key);
        return value != nullptr ? value : add(key);
    }

    template <class Visit>
    void for_each(Visit visit) {
        for (uint32_t i = 0; i < capacity(); i++)
            if (slots_[i].key != 0) visit(slots_[i].value);
    }

    uint32_t size() const { return size_; }

    void clear() {
        if (mask_ != 0) release(slots_, capacity() * sizeof(Slot));
        *this = FlatMap();
    }

private:
    struct Slot {
        uint64_t key;
        Value value;
    };

    uint32_t capacity() const { return mask_ == 0 ? 0 : mask_ + 1; }

    [[gnu::always_inline]] static uint32_t hash(uint64_t key) { return (key * 0x9e3779b97f4a7c15) >> 40; }

    Slot& slot_for(uint64_t key) const {
        uint32_t index = hash(key) & mask_;
        while (slots_[index].key != key && slots_[index].key != 0) index = (index + 1) & mask_;
        return slots_[index];
    }

    static bool is_kept(const Slot& slot) {
        if constexpr (requires { slot.value.is_spent(); }) return slot.key != 0 && !slot.value.is_spent();
        return slot.key != 0;
    }

    [[gnu::noinline, gnu::cold]] Value* add(uint64_t key) {
        if (2 * (size_ + 1) > capacity() && !rebuild()) return nullptr;
        Slot& slot = slot_for(key);
        slot.key = key;
        size_++;
        return &slot.value;
    }

    bool rebuild() {
        FlatMap larger;
        for (uint32_t i = 0; i < capacity(); i++) larger.size_ += is_kept(slots_[i]);
        const uint32_t slots = std::bit_ceil(3 * larger.size_ + 32);
        larger.slots_ = static_cast<Slot*>(allocate(slots * sizeof(Slot)));
        if (larger.slots_ == nullptr) return false;
        larger.mask_ = slots - 1;
        for (uint32_t i = 0; i < capacity(); i++)
            if (is_kept(slots_[i])) larger.slot_for(slots_[i].key) = slots_[i];
        clear();
        *this = larger;
        return true;
    }

    static inline constinit Slot no_slots{};  // spares each search a test for an empty table

    Slot* slots_ = &no_slots;
    uint32_t mask_ = 0;
    uint32_t size_ = 0;
};

}  // namespace parscope::runtime
