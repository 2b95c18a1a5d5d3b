#include "record/probes/heap/places.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "record/runtime/call_stack.hpp"
#include "record/runtime/python_frames.hpp"
#include "record/runtime/thread.hpp"

namespace parscope::heap {
namespace {

using channel::CodeAddress;
using runtime::Account;
using runtime::Frame;
using runtime::RecordId;

constexpr size_t max_frames = runtime::ShortStack::max_native;
constexpr size_t min_frames = 2;          // once there are many series
constexpr uint32_t many_series = 24'000;  // frames and accounts
constexpr uint32_t max_series = 32'000;

// Before measuring begins, no stack can be walked.
struct EarlyPlace {
    uintptr_t return_address = 0;
    Account account;
};
constinit EarlyPlace early_places[256];

struct Places {
    runtime::SpinLock lock;
    runtime::FlatMap<RecordId> frames;  // both by a hash of the stack
    runtime::FlatMap<Account*> accounts;
    Account others;
    bool has_others = false;
    std::atomic<bool> are_shared{false};
};
constinit Places places;

// What spares a thread the unwinder and the lock.
struct Shortcuts {
    runtime::Retracer retracer;
    runtime::FlatMap<Account*> accounts;  // by a hash of the return addresses

    uint64_t stack[max_frames];  // of the present block; the thread's own may have no room for it
};

Account& early_account(uintptr_t return_address) {
    const runtime::Locked locked(places.lock);
    for (EarlyPlace& place : early_places) {
        if (place.return_address == 0) place.return_address = return_address;
        if (place.return_address == return_address) return place.account;
    }
    places.has_others = true;
    return places.others;
}

// Under the lock.
Account& other_places() {
    if (!std::exchange(places.has_others, true)) places.others.share({});
    return places.others;
}

// The stack has its innermost frame first. `inside` is the MPI function that this has called, or empty.
Account& account_of(std::span<const CodeAddress> stack, const char* inside) {
    const runtime::Locked locked(places.lock);
    const uint32_t series_made = places.frames.size() + places.accounts.size();
    const auto key_of = [&] {
        uint64_t key = channel::mix_text(0, inside);
        for (const CodeAddress frame : stack) key = channel::mix(key, frame);
        return key | 1;
    };
    Account** known = places.accounts.find(key_of());
    if (known == nullptr && series_made >= many_series) {
        const auto python = std::ranges::find_if(stack, channel::is_named);
        if (python != stack.end()) stack = {python, stack.end()};
        stack = stack.first(std::min(stack.size(), min_frames));
        known = places.accounts.find(key_of());
    }
    if (known == nullptr && series_made < max_series && !stack.empty()) {
        known = places.accounts.insert(key_of());
        if (known != nullptr && (*known = runtime::make<Account>()) != nullptr)
            (*known)->share({.labels = {.inside = inside},
                             .parent = runtime::share_callers<schema::AllocationFrame>(places.frames, stack.subspan(1)),
                             .place = stack[0]});
    }
    return known != nullptr && *known != nullptr ? **known : other_places();
}

template <class Find>
[[gnu::noinline]] Account& found_on_own_stack(Find find) {
    Account* account = nullptr;
    runtime::on_own_stack([&] { account = &find(); });
    return *account;
}

Account& unwound_account(runtime::StackBounds& bounds, const Frame& caller) {
    return found_on_own_stack([&]() -> Account& {
        constexpr size_t own_frames = 16;
        CodeAddress frames[own_frames + max_frames];
        CodeAddress* const end = frames + runtime::unwind_here(bounds, frames, std::size(frames), nullptr).frames;
        const CodeAddress first = runtime::locate_code(caller.return_address - 1);
        CodeAddress* const begin = std::find(frames, end, first);
        if (begin == end) return account_of({&first, 1}, "");
        return account_of(runtime::ShortStack({begin, end}).frames(), "");
    });
}

Shortcuts* shortcuts_of(runtime::Thread& thread) {
    if (thread.heap == nullptr) thread.heap = runtime::make<Shortcuts>();
    auto* shortcuts = static_cast<Shortcuts*>(thread.heap);
    if (shortcuts != nullptr && (shortcuts->retracer.forget_if_stale() || shortcuts->accounts.size() > max_series)) {
        shortcuts->retracer.clear();
        shortcuts->accounts.clear();
    }
    return shortcuts;
}

template <class Find>
Account& remembered(Shortcuts& shortcuts, uint64_t key, Find find) {
    Account** known = shortcuts.accounts.insert(key | 1);
    if (known == nullptr) return found_on_own_stack(find);
    if (*known == nullptr) *known = &found_on_own_stack(find);
    return **known;
}

}  // namespace

Account& account_for(const Frame& caller) {
    if (!places.are_shared.load(std::memory_order_acquire)) return early_account(caller.return_address);
    runtime::Thread* const thread = runtime::current_thread;
    Shortcuts* const shortcuts = thread == nullptr ? nullptr : shortcuts_of(*thread);
    if (shortcuts == nullptr) {
        runtime::StackBounds bounds = runtime::own_stack_bounds();
        return unwound_account(bounds, caller);
    }
    if (const channel::Now& now = thread->lane->now; thread->call_frame != 0 && now.entered != 0 && now.site != 0) {
        const auto& site = runtime::record<channel::SiteRecord>(now.site);
        return remembered(*shortcuts, channel::mix(0, now.site), [&]() -> Account& {
            return account_of({&site.caller, 1}, site.function);
        });
    }
    runtime::StackBounds& bounds = thread->stack;
    if (!runtime::Retracer::can_walk(caller, bounds)) return unwound_account(bounds, caller);

    const std::span frames = shortcuts->retracer.walk(caller, bounds, shortcuts->stack);
    const uint64_t in_python = runtime::ShortStack::python_key();
    return remembered(*shortcuts, channel::mix(1, runtime::hash_of_frames(in_python, frames)), [&]() -> Account& {
        runtime::locate_calls(frames);
        return account_of(runtime::ShortStack(frames).frames(), "");
    });
}

void share_places(bool is_forked) {
    if (is_forked) new (&places) Places();
    const runtime::Locked locked(places.lock);
    for (EarlyPlace& place : early_places) {
        if (is_forked || place.return_address == 0) break;
        place.account.share({.place = runtime::locate_code(place.return_address - 1)});
    }
    if (places.has_others) places.others.share({});
    places.are_shared.store(true, std::memory_order_release);
}

}  // namespace parscope::heap
