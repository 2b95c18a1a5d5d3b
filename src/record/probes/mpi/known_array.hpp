// Which array a buffer lies in, and what has been sent from that and received into it.
#pragma once

#include "record/runtime/arrays.hpp"
#include "record/runtime/thread.hpp"

namespace parscope::mpi {

using ArrayMetrics = schema::InProcess<schema::Array>;

// The array that was last asked about.
class KnownArray {
public:
    // Never null. The metrics are written under the world's lock.
    [[gnu::always_inline]] ArrayMetrics* at(runtime::Thread& thread, uintptr_t buffer) {
        if (!holds(buffer)) [[unlikely]]
            learn(thread, buffer);
        return metrics_;
    }

private:
    [[gnu::always_inline]] bool holds(uintptr_t buffer) const {
        return buffer - begin_ < size_ && version_ == runtime::arrays_version.load(std::memory_order_relaxed);
    }

    void learn(runtime::Thread& thread, uintptr_t buffer);

    uintptr_t begin_ = 0;
    size_t size_ = 0;
    uint64_t version_ = 0;
    ArrayMetrics* metrics_ = nullptr;
};

// What a transfer sends from and receives into. Either is null where no data moves.
struct Buffers {
    ArrayMetrics* source;
    ArrayMetrics* target;

    [[gnu::always_inline]] void count(uint64_t sent, uint64_t received, Ticks time) const {
        if (source != nullptr) {
            source->transfers++;
            source->sent_bytes += sent;
        }
        if (target != nullptr) {
            target->transfers += target != source ? 1 : 0;
            target->received_bytes += received;
        }
        add_time(time);
    }

    // Two arrays have half each.
    [[gnu::always_inline]] void add_time(Ticks time) const {
        if (source != nullptr) source->time += target != nullptr ? time / 2 : time;
        if (target != nullptr) target->time += source != nullptr ? time - time / 2 : time;
    }
};

struct ThreadArrays;

}  // namespace parscope::mpi
