#include "record/probes/mpi/known_array.hpp"

#include "record/channel/hash.hpp"
#include "record/probes/mpi/caller.hpp"
#include "record/probes/mpi/static_data.hpp"
#include "record/runtime/unwind/placement.hpp"

namespace parscope::mpi {

struct ThreadArrays {
    static constexpr int recent_bits = 7;

    KnownArray recent[1 << recent_bits];  // for a site that takes several buffers in turn
    runtime::FlatMap<ArrayMetrics*> metrics;
    uint16_t thread_number = 0;
};

namespace {

struct Identity {
    const char* kind;
    runtime::RecordId account = 0;
    channel::CodeAddress place = 0;
};

// Narrows `same` to addresses that surely have this identity.
Identity identify(const runtime::Thread& thread, uintptr_t buffer, runtime::AddressRange& same) {
    constexpr uintptr_t max_stack_size = uintptr_t{1} << 36;  // one that seems deeper is a coroutine's, elsewhere
    constexpr uintptr_t page = 4096;
    const auto narrow = [&](uintptr_t begin, uintptr_t end) {
        same = {std::max(same.begin, begin), std::min(same.end, end)};
    };
    if (same.account != nullptr) return {"heap", same.account->id()};
    if (buffer == 0) {
        narrow(0, 1);
        return {"bottom"};
    }
    const auto here = as_word(__builtin_frame_address(0));
    if (thread.stack.high - here < max_stack_size && here <= buffer && buffer < thread.stack.high) {
        narrow(here, thread.stack.high);
        return {"stack"};
    }
    if (const runtime::Placement placement = runtime::quick_placement_of(buffer); placement.module != 0) {
        const channel::CodeAddress address = placement.locate(buffer);
        const StaticData data = static_data_at(address);
        narrow(buffer - (address - data.begin), buffer + (data.end - address));
        narrow(placement.mapped.low, placement.mapped.high);
        return {"static", 0, data.place};
    }
    narrow(buffer & -page, (buffer & -page) + page);
    return {"other"};
}

ArrayMetrics* metrics_of(ThreadArrays& arrays, const Identity& identity) {
    const uint64_t key = channel::mix(channel::mix_text(identity.account, identity.kind), identity.place);
    ArrayMetrics** known = arrays.metrics.insert(key | 1);
    if (known == nullptr) return runtime::Series<schema::Array>().metrics;
    if (*known == nullptr)
        *known = runtime::add_series<schema::Array>(
                     {{identity.kind}, arrays.thread_number, identity.account, identity.place})
                     .metrics;
    return *known;
}

}  // namespace

void KnownArray::learn(runtime::Thread& thread, uintptr_t buffer) {
    ThreadArrays*& arrays = caller_of(thread).arrays;
    if (arrays == nullptr && (arrays = runtime::make<ThreadArrays>()) == nullptr) {
        metrics_ = runtime::Series<schema::Array>().metrics;
        return;
    }
    if (arrays->thread_number != thread.number) [[unlikely]] {
        arrays->metrics.clear();
        new (arrays) ThreadArrays{.thread_number = thread.number};  // a copy would take 4 KB of the stack
    }
    KnownArray& recent = arrays->recent[buffer * 0x9e3779b97f4a7c15 >> (64 - ThreadArrays::recent_bits)];
    if (!recent.holds(buffer)) {
        recent.version_ = runtime::arrays_version.load(std::memory_order_relaxed);
        runtime::AddressRange same = runtime::range_at(buffer);
        recent.metrics_ = metrics_of(*arrays, identify(thread, buffer, same));
        recent.begin_ = same.begin;
        recent.size_ = same.end > same.begin ? same.end - same.begin : 0;
    }
    *this = recent;
}

}  // namespace parscope::mpi
