#include "runtime/log.hpp"

#include <ctime>

#include "runtime/undisturbed.hpp"

namespace parscope::runtime {

constinit Budget budget;

namespace {

// The first thread to log usually makes nearly all the calls.
constexpr uint32_t first_capacity = 1U << 16;
constexpr uint32_t later_capacity = 1U << 13;
constexpr uint32_t least_capacity = 1U << 10;
constexpr clock::Nanoseconds patience = 5 * clock::second;

constinit std::atomic<bool> first_is_taken{false};

}  // namespace

void Log::open(channel::Lane& lane, uint16_t thread) {
    lane_ = &lane;
    thread_ = thread;
    skipped_ = {.start = previous_end_ = ticks()};
    thinning_.open(budget);
}

void Log::close() {
    if (lane_ == nullptr) return;
    flush();
    thinning_.close();
    lane_ = nullptr;
}

void Log::prepare() {
    if (writer_.is_open() || has_no_buffer_) return;
    has_no_buffer_ = !open_ring(writer_, lane_->log, first_is_taken.exchange(true) ? later_capacity : first_capacity) &&
                     !open_ring(writer_, lane_->log, least_capacity);
}

void Log::flush() {
    if (lane_ != nullptr && skipped_.count != 0) write_skipped();
}

bool Log::write_skipped() {
    if (!write(channel::EventKind::skipped, skipped_.site, skipped_.start, previous_end_, skipped_.busy,
               skipped_.count))
        return false;
    skipped_ = {.start = previous_end_};
    return true;
}

bool Log::make_room() {
    prepare();
    if (has_no_buffer_) return false;
    if (writer_.surely_fits(1)) return true;
    if (writer_.taken() == stuck_at_) return false;
    const bool collector_lives = wake_collector();
    if (writer_.fits(1) || (budget.events == 0 && collector_lives && wait_for_room())) return true;
    stuck_at_ = writer_.taken();
    return false;
}

// Only a trace waits, and only while there is hope.
bool Log::wait_for_room() {
    const Undisturbed undisturbed;
    const clock::Nanoseconds start = clock::monotonic();
    clock::Nanoseconds waited = 0;
    while (!writer_.fits(1) && waited < patience && wake_collector()) {
        const timespec pause{0, 200 * clock::microsecond};
        nanosleep(&pause, nullptr);
        waited = clock::monotonic() - start;
    }
    count_loss(channel::Loss::trace_stall_ns, waited);
    return writer_.surely_fits(1);
}

bool Log::drop() {
    count_loss(channel::Loss::events_dropped);
    incomplete_ = false;
    parts_ = 0;
    return false;
}

}  // namespace parscope::runtime
