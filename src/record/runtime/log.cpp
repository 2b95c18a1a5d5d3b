#include "record/runtime/log.hpp"

namespace parscope::runtime {

constinit Budget budget;

namespace {

// The first thread to log usually makes nearly all the calls.
constexpr uint32_t first_capacity = 1U << 16;
constexpr uint32_t later_capacity = 1U << 13;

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
    if (!ring_.is_prepared())
        ring_.prepare(lane_->log, first_is_taken.exchange(true) ? later_capacity : first_capacity);
    ring_.commit();
}

void Log::flush() {
    if (lane_ != nullptr && skipped_.count != 0) write_skipped();
}

bool Log::write_skipped() {
    if (!write(schema::EventKind::skipped, skipped_.site, skipped_.start, previous_end_, skipped_.busy, skipped_.count))
        return false;
    skipped_ = {.start = previous_end_};
    return true;
}

bool Log::make_room() {
    prepare();
    return ring_.make_room();
}

bool Log::drop() {
    count_loss(schema::Loss::events_dropped);
    incomplete_ = false;
    parts_ = 0;
    return false;
}

}  // namespace parscope::runtime
