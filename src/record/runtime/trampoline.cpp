#include "record/runtime/trampoline.hpp"

#include <algorithm>
#include <atomic>

#include "record/channel/hash.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::runtime {

struct alignas(64) DetourPlace {
    Detour detour;
};

extern "C" {
[[gnu::visibility("hidden"), gnu::used]] constinit DetourPlace parscope_detours[max_detours] = {};
[[gnu::visibility("hidden")]] extern char parscope_stubs[];
[[gnu::visibility("hidden")]] extern char parscope_call_end[];
}

constexpr size_t stub_size = 16;

// As the assembly in record/runtime/arch has them.
static_assert(max_detours == 16384 && sizeof(DetourPlace) == 64 && sizeof(Arguments) == 208 &&
              offsetof(Arguments, special) == 64 && offsetof(Arguments, stack) == 72 &&
              offsetof(Arguments, vectors) == 80);

namespace {

// No lock, which a forked child might find taken. A place holds its detour's number and 1.
constinit std::atomic<uint16_t> detours_by_hash[2 * max_detours];
constinit std::atomic<uint32_t> detours_taken{0};

uint16_t add_detour(const Detour& detour) {
    const uint32_t number = detours_taken < max_detours ? detours_taken++ : max_detours;
    if (number >= max_detours) return 0;
    parscope_detours[number].detour = detour;
    return number + 1;
}

}  // namespace

void* address_for(const Detour& detour) {
    uint16_t added = 0;
    for (uint64_t place = channel::mix(reinterpret_cast<Word>(detour.target), detour.detail);; place++) {
        std::atomic<uint16_t>& entry = detours_by_hash[place % std::size(detours_by_hash)];
        uint16_t found = entry.load(std::memory_order_acquire);
        if (found == 0) {
            if (added == 0) added = add_detour(detour);
            if (added == 0) return nullptr;
            if (entry.compare_exchange_strong(found, added)) found = added;
        }
        if (parscope_detours[found - 1].detour == detour) return parscope_stubs + (found - 1) * stub_size;
    }
}

bool is_detour_address(const void* address) {
    return reinterpret_cast<Word>(address) - reinterpret_cast<Word>(parscope_stubs) < max_detours * stub_size;
}

bool returns_to_detour(uintptr_t return_address) {
    return return_address > reinterpret_cast<Word>(parscope_call) &&
           return_address < reinterpret_cast<Word>(parscope_call_end);
}

const Detour& detour_at(const void* address) {
    return parscope_detours[(static_cast<const char*>(address) - parscope_stubs) / stub_size].detour;
}

uint32_t number_of(const Detour& detour) { return reinterpret_cast<const DetourPlace*>(&detour) - parscope_detours; }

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
