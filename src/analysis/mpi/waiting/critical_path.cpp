#include "analysis/mpi/waiting/critical_path.hpp"

namespace parscope::analysis {
namespace {

// A thread's time on the path, and its samples in that time.
struct Share {
    double time = 0;
    std::map<FunctionId, double> sampled;
};

Share share_of(const std::vector<Range>& periods, const std::vector<Sample>& samples, const Track& track,
               const Culprits& culprits) {
    const Shift& shift = *track.shift;
    Share share;
    auto sample = samples.rbegin();
    for (const Range& period : periods) {
        const Nanoseconds offset = shift(period.from) - period.from;
        const model::SelectedRange own{{period.from - offset, period.to - offset}, track.process->periods.get()};
        share.time += static_cast<double>(own.length());
        for (; sample != samples.rend() && shift(sample->time) >= period.from; ++sample)
            if (shift(sample->time) < period.to)
                share.sampled[culprits.own_function(sample->path)] += static_cast<double>(sample->weight);
    }
    return share;
}

}  // namespace

Course course_of(const Tracks& tracks, std::span<const RankTime> ranks) {
    Course course;
    for (const RankTime& rank : ranks) {
        if (rank.process->rank.value_or(0) >= tracks.world.size) continue;
        const TrackId track = tracks.find(*rank.process, rank.thread);
        if (track == no_track || rank.span.length() == 0) continue;
        const Shift& shift = *tracks[track].shift;
        if (shift(rank.span.to) > course.span.to) course.last = track;
        course.span.widen(shift(rank.span));
    }
    return course;
}

std::vector<PathPart> critical_path(const Tracks& tracks, const SliceResult& found, const Profile& profile,
                                    const Culprits& culprits,
                                    const std::function<std::vector<Sample>(TrackId)>& samples_of, TrackId last,
                                    Range span) {
    std::vector<std::vector<Range>> periods(tracks.size());  // the last first
    found.edges.walk(tracks, profile, last, span,
                     [&](TrackId track, Range period) { periods[track].push_back(period); });

    // Samples that cover nearly all of a thread's share stand for all of it. Else it was in the kernel or off the CPU.
    constexpr double nearly_all = 0.9;
    std::vector<PathPart> parts;
    for (TrackId track = 0; track < tracks.size(); track++) {
        if (periods[track].empty()) continue;
        const Share share = share_of(periods[track], samples_of(track), tracks[track], culprits);
        double sampled = 0;
        for (const auto& [function, weight] : share.sampled) sampled += weight;
        const bool is_covered = sampled >= nearly_all * share.time;
        for (const auto& [function, weight] : share.sampled)
            parts.push_back({tracks[track].process, function, is_covered ? weight * share.time / sampled : weight,
                             found.tallies[track].is_thinned});
        if (!is_covered)
            parts.push_back(
                {tracks[track].process, std::nullopt, share.time - sampled, found.tallies[track].is_thinned});
    }
    return parts;
}

void move_waits_to_causes(std::vector<PathPart>& path, const model::Code& code, std::span<const Wait> waits) {
    std::map<std::pair<const Process*, FunctionId>, std::vector<const Wait*>> by_function;
    for (const Wait& wait : waits)
        if (wait.is_estimated && wait.cause != nullptr)
            by_function[{wait.waiter.process, code.site_functions[wait.waiter.site]}].push_back(&wait);
    std::vector<PathPart> moved;
    for (PathPart& part : path) {
        const auto found = part.function ? by_function.find({part.process, *part.function}) : by_function.end();
        if (found == by_function.end()) continue;
        double in_function = 0;
        for (const model::Counter& counter : part.process->counters)
            if (counter.cell.what != schema::Counted::sizes && code.site_functions[counter.cell.site] == part.function)
                in_function += static_cast<double>(counter.time);
        const double on_path = part.time;
        for (const Wait* wait : found->second) {
            const double time = std::min(part.time, on_path * wait->time / std::max(in_function, 1.0));
            moved.push_back({wait->cause, wait->is_sampled ? wait->function : std::nullopt, time, true});
            part.time -= time;
            part.is_estimated = true;
        }
    }
    path.insert(path.end(), moved.begin(), moved.end());
}

}  // namespace parscope::analysis
