// The time in which a device did anything, from intervals that overlap and come out of order.
#pragma once

#include <algorithm>
#include <span>

#include "schema/units.hpp"

namespace parscope::cuda {

struct Interval {
    Ticks from;
    Ticks to;
};

// It keeps the latest intervals. Of the time before those it knows only how much was idle, so what comes later than
// that is taken to fill its share of the gaps.
class BusyTime {
public:
    BusyTime() = default;
    explicit BusyTime(std::span<Interval> room) : room_(room) {}

    // Returns how much of them was not busy before. There may be half as many as there is room for.
    Ticks add(std::span<Interval> news) {
        if (count_ + news.size() > room_.size()) forget(count_ - room_.size() / 2);
        std::ranges::sort(news, {}, &Interval::from);
        Ticks gained = 0;
        for (Interval& interval : news) gained += fill_forgotten(interval);

        size_t old = count_;
        for (size_t left = news.size(), end = count_ += news.size(); left > 0;)
            room_[--end] = old > 0 && room_[old - 1].from > news[left - 1].from ? room_[--old] : news[--left];
        // All from `old` on have been moved or are new. Their lengths were counted, but for the new ones'.
        size_t kept = old;
        Ticks overlap = 0;
        for (const Interval next : room_.subspan(old, count_ - old)) {
            if (kept == 0 || next.from > room_[kept - 1].to) {
                room_[kept++] = next;
                continue;
            }
            Interval& last = room_[kept - 1];
            overlap += std::min(last.to, next.to) - next.from;
            last.to = std::max(last.to, next.to);
        }
        count_ = kept;
        for (const Interval& interval : news) gained += interval.to - interval.from;
        return gained - overlap;
    }

private:
    void forget(size_t count) {
        if (forgotten_.to == 0) forgotten_ = {room_[0].from, room_[0].from};
        for (const Interval& interval : room_.first(count)) {
            forgotten_idle_ += interval.from - forgotten_.to;
            forgotten_.to = interval.to;
        }
        std::copy(room_.begin() + count, room_.begin() + count_, room_.begin());
        count_ -= count;
    }

    // Cuts that part off the interval.
    Ticks fill_forgotten(Interval& interval) {
        if (interval.from >= forgotten_.to) return 0;
        const Interval part{interval.from, std::min(interval.to, forgotten_.to)};
        interval = {forgotten_.to, std::max(interval.to, forgotten_.to)};
        if (part.from < forgotten_.from) forgotten_idle_ += forgotten_.from - part.from;
        forgotten_.from = std::min(forgotten_.from, part.from);
        const double share =
            static_cast<double>(part.to - part.from) / static_cast<double>(forgotten_.to - forgotten_.from);
        const auto filled = Ticks(share * static_cast<double>(forgotten_idle_));
        forgotten_idle_ -= filled;
        return filled;
    }

    std::span<Interval> room_;  // the first `count_` are in order, and apart
    size_t count_ = 0;
    Interval forgotten_{0, 0};
    Ticks forgotten_idle_ = 0;
};

}  // namespace parscope::cuda
