// The usual kind of row of an unwind table, made small, and a cache of them that all threads and handlers share. It is
// keyed by `CodeAddress`, so a slot stays true when its library is unloaded.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <iterator>

#include "record/runtime/unwind/modules.hpp"
#include "record/runtime/unwind/registers.hpp"

namespace parscope::runtime {

struct ShortRow {
    static constexpr int8_t not_saved = INT8_MIN;

    int32_t cfa_offset;
    int32_t saved_offset;  // from the CFA
    uint8_t cfa_register;
    bool is_outermost;
    int8_t saved[14];  // for each of `preserved_registers`, in words from `saved_offset`
};
static_assert(std::size(preserved_registers) <= sizeof(ShortRow::saved));

// A slot holds its key mixed with its row, so that one torn between two writers matches no key.
class RuleCache {
public:
    [[gnu::always_inline]] bool find(CodeAddress key, ShortRow& row) const {
        const Slot& slot = slots_[place_of(key)];
        const Words words{slot.words[0].load(std::memory_order_relaxed), slot.words[1].load(std::memory_order_relaxed),
                          slot.words[2].load(std::memory_order_relaxed)};
        row = std::bit_cast<ShortRow>(words);
        return slot.check.load(std::memory_order_relaxed) == check_of(key, words);
    }

    void add(CodeAddress key, const ShortRow& row) {
        Slot& slot = slots_[place_of(key)];
        const auto words = std::bit_cast<Words>(row);
        for (size_t i = 0; i < words.size(); i++) slot.words[i].store(words[i], std::memory_order_relaxed);
        slot.check.store(check_of(key, words), std::memory_order_relaxed);
    }

private:
    static constexpr int place_bits = 12;
    using Words = std::array<uint64_t, 3>;

    struct alignas(32) Slot {
        std::atomic<uint64_t> check{0};
        std::atomic<uint64_t> words[3] = {};
    };

    static size_t place_of(CodeAddress key) { return key * 0x9e3779b97f4a7c15 >> (64 - place_bits); }

    static uint64_t check_of(CodeAddress key, const Words& words) {
        return key ^ words[0] * 0xff51afd7ed558ccd ^ words[1] * 0xc4ceb9fe1a85ec53 ^ words[2] * 0x9e3779b97f4a7c15;
    }

    Slot slots_[1 << place_bits];
};

}  // namespace parscope::runtime
