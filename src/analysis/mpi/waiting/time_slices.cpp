#include "analysis/mpi/waiting/time_slices.hpp"

#include <cmath>

#include "analysis/mpi/waiting/alignment.hpp"
#include "analysis/mpi/waiting/seeded_random.hpp"

namespace parscope::analysis {
namespace {

using model::never;
using model::StoredBlock;

const std::vector<StoredBlock>& blocks_of(const Track& track) { return track.process->threads.at(track.thread).events; }

// Each block that reaches into `range`.
template <class Visit>
void for_each_block(const Tracks& tracks, Range range, Visit visit) {
    for (const Track& track : tracks.all) {
        const std::vector<StoredBlock>& blocks = blocks_of(track);
        auto block = std::ranges::partition_point(
            blocks, [&](const StoredBlock& each) { return (*track.shift)(each.range.to) < range.from; });
        for (; block != blocks.end() && (*track.shift)(block->range.from) <= range.to; ++block)
            visit((*track.shift)(block->range), static_cast<double>(std::min<uint64_t>(block->count, UINT32_MAX)));
    }
}

// How many of a world's events had been logged by each time, if a block's are spread evenly over it.
class EventRate {
public:
    EventRate(const Tracks& tracks, Range range) {
        constexpr double max_blocks = 100'000;
        for_each_block(tracks, range, [&](Range, double count) {
            events += count;
            usual_block += count * count;
        });
        usual_block /= std::max(events, 1.0);
        const double min_count = events / max_blocks;
        std::vector<std::pair<Nanoseconds, double>> changes;  // of the events in a nanosecond
        SeededRandom random;
        for_each_block(tracks, range, [&](Range block, double count) {
            // Of very many small blocks, some are chosen at random to stand for the others.
            if (count < min_count * random.draw()) return;
            const double rate = std::max(count, min_count) / static_cast<double>(block.length() + 1);
            changes.insert(changes.end(), {{block.from, rate}, {block.from + block.length() + 1, -rate}});
        });
        std::ranges::sort(changes);
        double rate = 0;
        for (const auto& [time, change] : changes) {
            const Point last = points_.empty() ? Point{time} : points_.back();
            points_.push_back({time, last.events + std::max(rate, 0.0) * static_cast<double>(time - last.time)});
            rate += change;
        }
        if (points_.empty()) points_.emplace_back();
        const double drawn = std::max(points_.back().events, 1.0);
        for (Point& point : points_) point.events *= events / drawn;
    }

    Range range() const { return {points_.front().time, points_.back().time}; }

    Nanoseconds time_of(double number) const {
        const auto after = std::ranges::upper_bound(points_, number, {}, &Point::events);
        if (after == points_.begin() || after == points_.end()) return number > 0 ? never : -never;
        const double share = (number - after[-1].events) / (after->events - after[-1].events);
        return after[-1].time + static_cast<Nanoseconds>(share * static_cast<double>(after->time - after[-1].time));
    }

    double events_by(Nanoseconds time) const {
        const auto after = std::ranges::upper_bound(points_, time, {}, &Point::time);
        if (after == points_.begin() || after == points_.end()) return after == points_.begin() ? 0 : events;
        const double share =
            static_cast<double>(time - after[-1].time) / static_cast<double>(after->time - after[-1].time);
        return after[-1].events + share * (after->events - after[-1].events);
    }

    double events = 0;
    double usual_block = 0;  // the size of the one that an event is in

private:
    struct Point {
        Nanoseconds time = 0;
        double events = 0;
    };

    std::vector<Point> points_;
};

class WorldLog {
public:
    WorldLog(const Run& run, size_t world, const std::vector<Shift>& shifts)
        : world_(world),
          tracks_(run.worlds[world], shifts),
          reach_(whole_log_of(tracks_).read),
          rate_(tracks_, reach_),
          threads_(std::max(tracks_.size(), 1)),
          rounds_(run.nodes.size() > 1 ? 2 : 1) {}

    double events() const { return rate_.events; }

    // Each slice decodes some blocks that its neighbours do too, and must be long enough to be worth that.
    std::vector<TimeSlice> whole() const {
        const double size = std::max(std::clamp(threads_ * rate_.usual_block, 0x1p20, 0x1p23),
                                     threads_ * std::clamp(rate_.usual_block, 64.0, 256.0));
        const auto count = static_cast<int64_t>(std::max(std::ceil(events() / size), 1.0));
        const double each = events() / static_cast<double>(count);
        std::vector<TimeSlice> slices;
        for (int64_t number = 0; number < count; number++) {
            TimeSlice& slice = slices.emplace_back(part(static_cast<double>(number) * each, each));
            if (number > 0) slices[number - 1].counted.to = slice.counted.from;
        }
        slices.back().counted.to = never;
        return slices;
    }

    // They are spread evenly over time, since a thinned log has most of its events at the start.
    std::vector<TimeSlice> within(double seconds) const {
        constexpr int max_slices = 16;
        const double min_size = std::max(2000.0, 16 * threads_);
        for (int count = max_slices; count > 0; count /= 2) {
            const double usual_size = count == 1 ? min_size : 8 * min_size;
            for (double size = std::min(seconds / seconds_an_event(), 0.9 * events()) / count; size >= usual_size;
                 size *= 0.8) {
                std::vector<TimeSlice> slices = spread(count, size);
                if (seconds_for(slices) <= seconds) return slices;
            }
        }
        std::vector<TimeSlice> smallest = spread(1, min_size);
        return min_size < events() && seconds_for(smallest) <= seconds ? smallest : std::vector<TimeSlice>();
    }

    double counted_in(const TimeSlice& slice) const {
        return rate_.events_by(slice.counted.to) - rate_.events_by(slice.counted.from);
    }

    // These rates are from benchmarks/scale.
    double seconds_for(const std::vector<TimeSlice>& slices) const {
        constexpr double a_thread = 30e-6;
        constexpr double a_block = 6e-6;
        constexpr double a_decoded_event = 0.04e-6;
        double seconds = 0;
        for (const TimeSlice& slice : slices) {
            const Range read{slice.read.from, std::min(slice.counted.to, slice.read.to)};
            for_each_block(tracks_, read,
                           [&](Range, double count) { seconds += rounds_ * (a_block + count * a_decoded_event); });
            seconds +=
                threads_ * a_thread + (rate_.events_by(read.to) - rate_.events_by(read.from)) * seconds_an_event();
        }
        return seconds;
    }

private:
    // The more threads there are, the less of their state stays in the processor's caches.
    double seconds_an_event() const {
        return std::min(0.12e-6 + 0.11e-6 * std::log2(std::max(threads_ / 2, 1.0)), 1.25e-6);
    }

    TimeSlice part(double first, double size) const {
        const double lead = std::max(size / 16, std::min(16 * threads_, size / 2));
        return {{first > 0 ? rate_.time_of(first) : -never, rate_.time_of(first + size)},
                {first > lead ? std::max(rate_.time_of(first - lead), reach_.from) : reach_.from, reach_.to},
                world_};
    }

    std::vector<TimeSlice> spread(int count, double size) const {
        const Range all = rate_.range();
        std::vector<TimeSlice> slices;
        double next = 0;
        for (int number = 0; number < count; number++) {
            const double middle = rate_.events_by(all.from + all.length() / count / 2 * (2 * number + 1));
            const double first = std::max(next, std::min(middle - size / 2, events() - (count - number) * size));
            TimeSlice slice = part(first, size);
            if (number > 0) slice.counted.from = std::max(slice.counted.from, slices.back().counted.to);
            slices.push_back(slice);
            next = first + size;
        }
        return slices;
    }

    size_t world_;
    Tracks tracks_;
    Range reach_;
    EventRate rate_;
    double threads_;
    double rounds_;  // one is for the clocks
};

}  // namespace

TimeSlice whole_log_of(const Tracks& tracks) {
    constexpr double short_log = 5'000'000;
    double events = 0;
    for_each_block(tracks, {}, [&](Range, double count) { events += count; });
    if (events < short_log) return {};
    Range read = model::no_range;
    for (const Track& track : tracks.all) {
        const Nanoseconds margin = std::max<Nanoseconds>(1'000'000'000, track.process->last_seen() / 16);
        read.widen({track.range.from - margin, track.range.to + margin});
    }
    return {.read = read.within({})};
}

Plan whole_plan(const Run& run) { return plan_within(run, {INFINITY}); }

Plan plan_within(const Run& run, WorkLimit work_limit) {
    constexpr double seconds_a_rank = 100e-6;  // for all else that a reader does
    if (!run.has_mpi) return {};
    const std::vector<Shift> shifts = first_guess_of_clocks(run);
    std::deque<WorldLog> logs;
    std::vector<double> costs;
    double events = 0;
    double cost = 0;
    for (size_t world = 0; world < run.worlds.size(); world++) {
        const WorldLog& log = logs.emplace_back(run, world, shifts);
        events += log.events();
        cost += costs.emplace_back(std::isinf(work_limit.seconds) ? 0 : log.seconds_for(log.whole()));
    }
    const double seconds = std::max(work_limit.seconds - seconds_a_rank * static_cast<double>(run.processes.size()),
                                    work_limit.seconds / 2);
    Plan plan{.events = static_cast<uint64_t>(events)};
    for (size_t world = 0; world < logs.size(); world++) {
        const WorldLog& log = logs[world];
        const bool is_whole = cost <= seconds || log.events() == 0;
        const std::vector<TimeSlice> slices = is_whole ? log.whole() : log.within(seconds * costs[world] / cost);
        plan.slices.insert(plan.slices.end(), slices.begin(), slices.end());
        double unread = log.events();
        for (const TimeSlice& slice : slices) unread -= log.counted_in(slice);
        if (!is_whole) plan.unread_events += std::llround(std::max(unread, 1.0));
    }
    return plan;
}

}  // namespace parscope::analysis
