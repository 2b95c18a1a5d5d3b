#include "analysis/mpi/waiting/tracks.hpp"

namespace parscope::analysis {

Range Shift::undone(Range common) const {
    if (knots.empty()) return common;
    constexpr Nanoseconds slack = 1'000'000;
    const auto own = [&](Nanoseconds time) {
        if (std::abs(time) >= model::never) return time;
        Nanoseconds guess = time;
        for (int step = 0; step < 3; step++) guess = time - static_cast<Nanoseconds>(at(guess));
        return guess;
    };
    return {own(common.from) - slack, own(common.to) + slack};
}

Tracks::Tracks(const model::World& its_world, const std::vector<Shift>& shifts)
    : world(its_world), of_rank(world.size) {
    for (Rank rank = 0; rank < world.size; rank++) {
        const Process* process = world.ranks[rank];
        if (process == nullptr) continue;
        const model::Segment& segment = *process->segment;
        const Shift& shift = shifts[segment.node_number];
        for (const auto& [number, thread] : process->threads) {
            if (thread.events.empty() && thread.mpi_history.empty() && number != 0) continue;
            of_rank[rank].push_back(size());
            all.push_back({process, number, rank, segment.node_number, &shift, shift(segment.range),
                           1 / std::max(segment.node.tick_ns, 1e-3)});
        }
    }
}

TrackId Tracks::find(const Process& process, uint32_t thread) const {
    for (const TrackId id : of_rank[process.rank.value_or(0)])
        if (all[id].process == &process && all[id].thread == thread) return id;
    return no_track;
}

}  // namespace parscope::analysis
