// Numbers keys from 1, in the order in which they come. It is asked for each frame of each sample, mostly with cold
// caches, so it is one array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace parscope::collector {

class Numbering {
public:
    size_t size() const { return size_; }

    // 0 if it has none.
    uint32_t find(uint64_t key) const { return slots_[place_of(key)].number; }

    // Its number, and whether that is new.
    std::pair<uint32_t, bool> add(uint64_t key) {
        Slot& slot = slots_[place_of(key)];
        if (slot.number != 0) return {slot.number, false};
        slot = {key, ++size_};
        if (size_ > slots_.size() / 4 * 3)
            for (const Slot& moved : std::exchange(slots_, std::vector<Slot>(2 * slots_.size())))
                if (moved.number != 0) slots_[place_of(moved.key)] = moved;
        return {size_, true};
    }

private:
    struct Slot {
        uint64_t key = 0;
        uint32_t number = 0;
    };

    size_t place_of(uint64_t key) const {
        const size_t mask = slots_.size() - 1;
        size_t place = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32 & mask;
        while (slots_[place].number != 0 && slots_[place].key != key) place = (place + 1) & mask;
        return place;
    }

    std::vector<Slot> slots_ = std::vector<Slot>(256);
    uint32_t size_ = 0;
};

}  // namespace parscope::collector
