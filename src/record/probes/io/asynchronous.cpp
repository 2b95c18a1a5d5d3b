#include "record/probes/io/asynchronous.hpp"

#include <aio.h>

#include <span>
#include <utility>

#include "record/channel/hash.hpp"
#include "record/probes/io/counting.hpp"

namespace parscope::io {
namespace {

struct Request {
    const File* file;
    Ticks submitted;
    int descriptor;
    Operation what;
};

// A request lies within `reach` slots of its hash.
constexpr size_t request_slots = 1U << 14;
constexpr size_t reach = 32;
struct Slot {
    std::atomic<const aiocb*> block;
    Request request;
};
constinit runtime::LazyArray<Slot, 0, request_slots + reach> slots;

size_t first_slot(const aiocb* block) { return channel::mix(0, reinterpret_cast<Word>(block)) % request_slots; }

// Finds the slot that holds `earlier`, and puts `later` there.
Request* swap_block(const aiocb* block, const aiocb* earlier, const aiocb* later) {
    Slot* const first = slots.find(first_slot(block));
    for (Slot& slot : std::span(first, first == nullptr ? 0 : reach)) {
        const aiocb* expected = earlier;
        if (slot.block.load(std::memory_order_relaxed) == earlier &&
            slot.block.compare_exchange_strong(expected, later))
            return &slot.request;
    }
    return nullptr;
}

// Before the submission, since its completion may be reported to another thread at once.
void expect(const aiocb* block, Operation what, Ticks start) {
    const File* file = file_of(block->aio_fildes);
    if (file == nullptr || !file->is_timed()) return;
    slots.make(0);
    Request* request = swap_block(block, block, block);
    if (request == nullptr) request = swap_block(block, nullptr, block);
    if (request != nullptr) *request = {file, start, block->aio_fildes, what};
    if (request == nullptr) runtime::count_loss(schema::Loss::requests_not_followed);
}

// glibc's `aio_error` and `aio_return` only read the block, however often they are asked.
void check(const aiocb* block) {
    const Request* known = block == nullptr ? nullptr : swap_block(block, block, block);
    if (known == nullptr) return;
    const runtime::KeepErrno keep;
    const Arguments asked{reinterpret_cast<Word>(block)};
    const Request request = *known;
    const int error = as_int(call(Id::aio_error_id, asked));
    if (error == EINPROGRESS || swap_block(block, block, nullptr) == nullptr) return;
    const Ticks end = runtime::ticks();
    ThreadState* state = own_state();
    const Ticks start =
        std::max(request.submitted, state == nullptr ? Ticks(0) : std::exchange(state->asynchronous_until, end));
    if (state != nullptr && state->under_way != 0) own_time()->since_in_mpi = --state->under_way == 0 ? Ticks(0) : end;
    const int64_t result = error == 0 ? block->__return_value : -1;
    const int descriptor = known_file(request.descriptor) == request.file ? request.descriptor : -1;
    count(*request.file, {request.what, std::min(start, end), end, result, descriptor, false});
}

Word call_and_hold(const Function& function, const Arguments& arguments) {
    Word result = 0;
    const auto [start, end] = timed([&] { result = call(function.id, arguments); });
    count_own_time(end - start);
    return result;
}

// Inside MPI, the time that a submission takes must be that call's, which may return before the request is complete.
void count_submission(int descriptor, Operation what, Ticks start) {
    const runtime::Thread* thread = runtime::current_thread;
    const File* file = known_file(descriptor);
    const Ticks end = std::max(runtime::ticks(), start);
    ThreadState* state = own_state();
    if (state == nullptr || thread->call_frame == 0 || file == nullptr || !file->is_timed())
        return count_own_time(end - start);
    own_time()->since_in_mpi = state->asynchronous_until = end;
    state->under_way++;
    count(*file, {.what = what, .start = start, .end = end, .is_whole = false});
}

std::span<const aiocb* const> list_in(Word list, Word size) {
    return {reinterpret_cast<const aiocb* const*>(list),
            list == 0 ? 0 : static_cast<size_t>(std::max(as_int(size), 0))};
}

bool transfers(const aiocb* block) {
    return block != nullptr && (block->aio_lio_opcode == LIO_READ || block->aio_lio_opcode == LIO_WRITE);
}

}  // namespace

void forget_requests() {
    for (size_t place = 0; Slot* slot = slots.find(place); place++)
        if (slot->block != nullptr) slot->block = nullptr;
}

Word behaviour::submit(const Function& function, const Arguments& arguments) {
    const auto* block = reinterpret_cast<const aiocb*>(arguments[function.descriptor]);
    const int descriptor = block->aio_fildes;
    const Ticks start = runtime::ticks();
    expect(block, function.what, start);
    Word result = 0;
    timed([&] { result = call(function.id, arguments); });
    if (as_int(result) != 0) swap_block(block, block, nullptr);
    count_submission(descriptor, function.what, start);
    return result;
}

// (mode, list, size, event)
Word behaviour::submit_list(const Function& function, const Arguments& arguments) {
    const bool waits = as_int(arguments[0]) == LIO_WAIT;
    if (!waits && as_int(arguments[0]) != LIO_NOWAIT) return call(function.id, arguments);
    const Ticks start = runtime::ticks();
    for (const aiocb* block : list_in(arguments[1], arguments[2]))
        if (transfers(block))
            expect(block, block->aio_lio_opcode == LIO_READ ? Operation::read : Operation::write, start);
    const Word result = call_and_hold(function, arguments);
    for (const aiocb* block : list_in(waits ? arguments[1] : 0, arguments[2])) check(block);
    return result;
}

Word behaviour::ask_about(const Function& function, const Arguments& arguments) {
    const auto* block = reinterpret_cast<const aiocb*>(arguments[0]);
    const bool takes_result = function.id == Id::aio_return_id || function.id == Id::aio_return64_id;
    if (takes_result) check(block);
    const Word result = call(function.id, arguments);
    if (!takes_result && as_int(result) != EINPROGRESS) check(block);
    return result;
}

// (list, size, timeout)
Word behaviour::suspend(const Function& function, const Arguments& arguments) {
    const Word result = call_and_hold(function, arguments);
    for (const aiocb* block : list_in(arguments[0], arguments[1])) check(block);
    return result;
}

}  // namespace parscope::io
