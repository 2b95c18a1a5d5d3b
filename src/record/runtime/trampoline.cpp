#include "record/runtime/trampoline.hpp"

#include <algorithm>
#include <atomic>
#include <iterator>

#include "record/channel/hash.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/mappings.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::runtime {

struct alignas(64) TrampolineSlot {
    Trampoline trampoline;
    Shortcut shortcut;
};

// Mapped for the first trampoline, since shells and most tools never have one. It has no lock, which a forked child
// might find taken.
struct TrampolineTable {
    TrampolineSlot slots[max_trampolines];
    std::atomic<uint16_t> by_hash[2 * max_trampolines];  // a trampoline's number and 1
    std::atomic<uint32_t> taken;
};

extern "C" {
[[gnu::visibility("hidden"), gnu::used]] constinit std::atomic<TrampolineTable*> parscope_trampoline_table{nullptr};
[[gnu::visibility("hidden")]] extern char parscope_stubs[];
[[gnu::visibility("hidden")]] extern char parscope_call_end[];
}

constexpr size_t stub_size = 16;

// As the assembly in record/runtime/arch has them.
static_assert(max_trampolines == 12288 && sizeof(TrampolineSlot) == 64 && offsetof(TrampolineSlot, shortcut) == 40 &&
              sizeof(Arguments) == 208 && offsetof(Arguments, special) == 64 && offsetof(Arguments, stack) == 72 &&
              offsetof(Arguments, vectors) == 80 && offsetof(TrampolineTable, slots) == 0);

namespace {

// For those who have a trampoline, so the table is there.
TrampolineSlot* slots() { return parscope_trampoline_table.load(std::memory_order_relaxed)->slots; }

uint16_t add_trampoline(TrampolineTable& table, const Trampoline& trampoline) {
    const uint32_t number = table.taken < max_trampolines ? table.taken++ : max_trampolines;
    if (number >= max_trampolines) return 0;
    table.slots[number].trampoline = trampoline;
    return number + 1;
}

}  // namespace

void* address_for(const Trampoline& trampoline) {
    TrampolineTable* const table = mapped_once(parscope_trampoline_table);
    if (table == nullptr) return nullptr;
    uint16_t added = 0;
    for (uint64_t place = channel::mix(reinterpret_cast<Word>(trampoline.target), trampoline.detail);; place++) {
        std::atomic<uint16_t>& entry = table->by_hash[place % std::size(table->by_hash)];
        uint16_t found = entry.load(std::memory_order_acquire);
        if (found == 0) {
            if (added == 0) added = add_trampoline(*table, trampoline);
            if (added == 0) return nullptr;
            if (entry.compare_exchange_strong(found, added)) found = added;
        }
        if (table->slots[found - 1].trampoline == trampoline) return parscope_stubs + (found - 1) * stub_size;
    }
}

bool is_trampoline_address(const void* address) {
    return reinterpret_cast<Word>(address) - reinterpret_cast<Word>(parscope_stubs) < max_trampolines * stub_size;
}

bool returns_to_trampoline(uintptr_t return_address) {
    return return_address > reinterpret_cast<Word>(parscope_call) &&
           return_address < reinterpret_cast<Word>(parscope_call_end);
}

const Trampoline& trampoline_at(const void* address) {
    return slots()[(static_cast<const char*>(address) - parscope_stubs) / stub_size].trampoline;
}

uint32_t number_of(const Trampoline& trampoline) {
    return reinterpret_cast<const TrampolineSlot*>(&trampoline) - slots();
}

// The function comes last, so that a thread which finds it finds the rest too.
void set_shortcut(const Trampoline& trampoline, const Shortcut& shortcut) {
    Shortcut& present = slots()[number_of(trampoline)].shortcut;
    if (std::atomic_ref(present.takes).load(std::memory_order_relaxed) == shortcut.takes) return;
    if (shortcut.key != 0) {
        present.key = shortcut.key;
        std::ranges::copy(shortcut.words, present.words);
        present.detail = shortcut.detail;
    }
    std::atomic_ref(present.takes).store(shortcut.takes, std::memory_order_release);
}

bool has_shortcut(const Trampoline& trampoline) {
    return std::atomic_ref(slots()[number_of(trampoline)].shortcut.takes).load(std::memory_order_relaxed) != nullptr;
}

// A call with few arguments may be made at the very top of a coroutine's stack.
size_t readable_words(const Word* stack, size_t wanted) {
    static constinit thread_local uintptr_t known[4] = {};
    const uintptr_t page = (reinterpret_cast<uintptr_t>(stack + wanted) - 1) & -min_page;
    uintptr_t& last = known[page / min_page % std::size(known)];
    if (last == page) return wanted;
    const KeepErrno keep;
    if (!is_page_readable(page)) return reinterpret_cast<const Word*>(page) - stack;
    last = page;
    return wanted;
}

}  // namespace parscope::runtime
