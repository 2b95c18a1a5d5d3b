#include "record/probes/mpi/request_object.hpp"

#include <array>

#include "record/probes/mpi/caller.hpp"

namespace parscope::mpi {
namespace {

using Free = int (*)(Word* handle);

// From the status on: the status, its state, and the functions that start, free and cancel it.
constexpr size_t start_offset = 48;
constexpr size_t free_offset = 56;
constexpr size_t cancel_offset = 64;

// Each transport has one function that frees its receives.
constexpr size_t max_transports = 4;
constinit std::atomic<Free> own_frees[max_transports];

Free& free_of(Word request) { return *as_pointer<Free>(status_in(request) + free_offset); }

template <size_t transport>
int copy_and_free(Word* handle) {
    const Free own = free_of(*handle) = own_frees[transport].load(std::memory_order_relaxed);
    if (runtime::Thread* thread = runtime::current_thread; thread != nullptr && thread->mpi != nullptr) {
        const Scratch& scratch = caller_of(*thread).scratch;
        if (const size_t index = (as_word(handle) - scratch.handles) / sizeof(Word); index < scratch.watched)
            memcpy(scratch.status(scratch.watched, index), as_pointer<void>(status_in(*handle)), abi.status_size);
    }
    return own(handle);
}

constexpr std::array<Free, max_transports> copying_frees{copy_and_free<0>, copy_and_free<1>, copy_and_free<2>,
                                                         copy_and_free<3>};

}  // namespace

void find_request_layout() {
    constexpr size_t max_before_status = 192;  // a build for debugging has more than the usual 64 bytes
    if (abi.status_layout != StatusLayout::open_mpi) return;
    for (size_t offset = 0; offset <= max_before_status; offset += sizeof(Word)) {
        const auto word = [&](size_t further) { return status_field<Word>(abi.request_null, offset + further); };
        const auto is_function = [&](size_t further) {
            return origin_of(runtime::locate_code(word(further))) == Origin::library;
        };
        const Status status = read_status(abi.request_null + offset);
        if (status.source != abi.any_source || status.tag != abi.any_tag) continue;
        if (word(abi.status_size) == 1 && word(start_offset) == 0 && is_function(free_offset) &&
            is_function(cancel_offset))
            abi.status_in_request = offset;
        return;
    }
}

bool copy_status_when_freed(Word request) {
    Free& free = free_of(request);
    for (size_t transport = 0; transport < max_transports; transport++) {
        if (free == copying_frees[transport]) return true;
        Free own = own_frees[transport].load(std::memory_order_relaxed);
        if (own == free ||
            (own == nullptr && (own_frees[transport].compare_exchange_strong(own, free) || own == free))) {
            free = copying_frees[transport];
            return true;
        }
    }
    return false;
}

}  // namespace parscope::mpi
