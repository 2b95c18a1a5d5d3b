#include "analysis/waiting/alignment.hpp"

#include <array>
#include <cmath>

#include "analysis/waiting/matcher.hpp"

namespace parscope::analysis {
namespace {

constexpr int most_passes = 5;
constexpr double greatest_drift = 2e-3;
constexpr double unbounded = 1e300;

// Something on node `from` came before something on node `to`, which by the shifts of that pass was `slack` later.
struct Bound {
    size_t from = 0;
    size_t to = 0;
    Nanoseconds time = 0;
    double slack = unbounded;
};

// For each two nodes and slice of the run, the tightest.
class Bounds {
public:
    Bounds(const Run& run, const std::vector<Shift>& shifts) : counts(shifts.size()), shifts_(shifts) {
        for (const model::World& world : run.worlds) collect(run, Tracks(world, shifts));
        for (const auto& [key, bound] : tightest_) all.push_back(bound);
    }

    std::vector<Bound> all;
    std::vector<uint64_t> counts;  // by node

private:
    void add(const Track& from, Nanoseconds earlier, const Track& to, Nanoseconds later) {
        if (from.node == to.node) return;
        counts[from.node]++;
        counts[to.node]++;
        Bound& bound = tightest_[(from.node * shifts_.size() + to.node) * Shift::slices + shifts_[0].slice_of(later)];
        if (static_cast<double>(later - earlier) < bound.slack)
            bound = {from.node, to.node, later, static_cast<double>(later - earlier)};
    }

    static bool synchronises(const std::string& function, const format::Part& part) {
        return function == "MPI_Barrier" ||
               (part.bytes > 0 &&
                (function == "MPI_Allreduce" || function == "MPI_Allgather" || function == "MPI_Alltoall"));
    }

    void collect(const Run& run, const Tracks& tracks) {
        Matcher matcher(run, tracks);
        while (const Call* call = matcher.next()) {
            const Track& own = tracks[call->track];
            for (uint32_t i = 0; i < call->links; i++) {
                const Link& link = matcher.link(*call, i);
                if (link.part.kind == format::PartKind::receive && matcher.message(link).sender != no_track)
                    add(tracks[matcher.message(link).sender], matcher.message(link).sent, own, call->event.end);
                if (link.part.kind != format::PartKind::collective ||
                    !synchronises(run.code.sites[call->event.site].function, link.part))
                    continue;
                // One member is held against all, and all against it and the last, which is linear in their number.
                const auto& entries = matcher.gathering(link).entries;
                if (entries.empty()) continue;
                const auto hub = std::ranges::min_element(entries, {}, &Gathering::Entry::track);
                for (const Gathering::Entry& entry :
                     hub->track == call->track ? std::span(entries) : std::span(&*hub, 1))
                    add(tracks[entry.track], entry.time, own, call->event.end);
                add(tracks[entries.back().track], entries.back().time, own, call->event.end);
            }
        }
    }

    const std::vector<Shift>& shifts_;
    std::unordered_map<size_t, Bound> tightest_;
};

// What to add to each node's shift, so that all of one pass's bounds hold.
class Correction {
public:
    Correction(std::vector<Bound> bounds, size_t nodes, Range range)
        : added(nodes, Shift{range, std::vector<double>(Shift::slices + 1)}),
          bounds_(std::move(bounds)),
          of_node_(nodes),
          range_(range) {
        for (const Bound& bound : bounds_) {
            of_node_[bound.from].push_back(&bound);
            of_node_[bound.to].push_back(&bound);
        }
        // Each group of nodes that are bound together keeps the clock of its first.
        std::vector<bool> is_listed(nodes);
        for (size_t first = 0, next = 0; first < nodes; first++) {
            if (is_listed[first]) continue;
            is_listed[first] = true;
            for (order_.push_back(first); next < order_.size(); next++) {
                for (const Bound* bound : of_node_[order_[next]]) {
                    const size_t other = bound->from + bound->to - order_[next];
                    if (!is_listed[other]) order_.push_back(other);
                    is_listed[other] = true;
                }
            }
        }
    }

    bool holds() const {
        return std::ranges::all_of(bounds_, [&](const Bound& bound) { return slack_of(bound) >= 0; });
    }

    void solve(bool may_bend) {
        constexpr int sweeps = 20;
        std::vector<bool> is_placed(added.size());
        for (int sweep = 0; sweep < sweeps && (sweep == 0 || !holds()); sweep++) {
            for (const size_t node : order_) {
                if (node != 0) fit_line(node, is_placed);
                is_placed[node] = true;
            }
        }
        for (int sweep = 0; may_bend && sweep < sweeps && !holds(); sweep++)
            for (const size_t node : order_)
                if (node != 0) bend(node);
    }

    // How far each node could be moved without breaking a bound, added up on the way from the first.
    std::vector<std::optional<double>> uncertainties() const {
        std::vector<std::optional<double>> found(added.size());
        found[0] = 0;
        for (const size_t node : order_) {
            // By quarters of the run, since bounds from one end say little about the other.
            std::array<Limits, 5> parts;
            for (const Bound* bound : of_node_[node]) {
                const std::optional<double>& other = found[bound->from + bound->to - node];
                if (!other) continue;
                for (Limits* part : {&parts.back(), &parts[added[node].slice_of(bound->time) * 4 / Shift::slices]}) {
                    double& limit = bound->to == node ? part->below : part->above;
                    limit = std::min(limit, std::abs(slack_of(*bound)) + *other);
                }
            }
            for (const Limits& part : parts)
                if (node != 0 && std::max(part.below, part.above) < unbounded)
                    found[node] = std::max({found[node].value_or(0), part.below, part.above});
        }
        return found;
    }

    std::vector<Shift> added;

private:
    // How far a node may be moved back, and forward.
    struct Limits {
        double below = unbounded;
        double above = unbounded;

        double width() const { return below + above; }

        double move() const {
            if (below >= 0 && above >= 0) return 0;
            return above == unbounded ? 1 - below : below == unbounded ? above - 1 : (above - below) / 2;
        }
    };

    double slack_of(const Bound& bound) const {
        return bound.slack + added[bound.to].at(bound.time) - added[bound.from].at(bound.time);
    }

    double from_middle(Nanoseconds time) const {
        return static_cast<double>(time - range_.from) - static_cast<double>(range_.length()) / 2;
    }

    void fit_line(size_t node, const std::vector<bool>& is_placed) {
        const auto limits_with = [&](double drift) {
            Limits limits;
            for (const Bound* bound : of_node_[node]) {
                if (!is_placed[bound->from + bound->to - node]) continue;
                const double moved = drift * from_middle(bound->time);
                if (bound->to == node) limits.below = std::min(limits.below, slack_of(*bound) + moved);
                if (bound->from == node) limits.above = std::min(limits.above, slack_of(*bound) - moved);
            }
            return limits;
        };
        // The room between the bounds is concave in the drift.
        double drift = 0;
        if (limits_with(0).width() < 0) {
            double high = greatest_drift;
            drift = -greatest_drift;
            for (int step = 0; step < 70; step++) {
                const double third = (high - drift) / 3;
                limits_with(drift + third).width() < limits_with(high - third).width() ? drift += third : high -= third;
            }
        }
        const Limits limits = limits_with(drift);
        const double move = drift != 0 ? (limits.above - limits.below) / 2 : limits.move();
        for (int knot = 0; knot <= Shift::slices; knot++)
            added[node].knots[knot] += move + drift * from_middle(range_.from + range_.length() / Shift::slices * knot);
    }

    // A rate that wanders fits no line.
    void bend(size_t node) {
        for (int slice = 0; slice < Shift::slices; slice++) {
            Limits limits;
            for (const Bound* bound : of_node_[node]) {
                if (added[node].slice_of(bound->time) != slice) continue;
                double& limit = bound->to == node ? limits.below : limits.above;
                limit = std::min(limit, slack_of(*bound));
            }
            added[node].knots[slice] += limits.move();
            added[node].knots[slice + 1] += limits.move();
        }
    }

    std::vector<Bound> bounds_;
    std::vector<std::vector<const Bound*>> of_node_;
    std::vector<size_t> order_;
    Range range_;
};

// A wall clock that is grossly wrong shows in when its ranks left MPI_Init.
std::vector<Shift> first_guess(const Run& run) {
    constexpr Nanoseconds gross = 100'000'000;
    Range range{model::never, -model::never};
    std::vector<Nanoseconds> started(run.nodes.size(), model::never);
    for (const Process& process : run.processes) {
        const size_t node = process.segment->node_number;
        if (process.facts.mpi && process.world == 0)
            started[node] = std::min(started[node], process.facts.mpi->init_returned_ns);
        if (node == 0)
            range = {std::min(range.from, process.facts.started_ns), std::max(range.to, process.last_seen())};
    }
    std::vector<Shift> shifts(run.nodes.size(), {range.length() >= Shift::slices ? range : Range{0, Shift::slices}});
    for (size_t node = 1; node < shifts.size(); node++)
        if (started[0] != model::never && started[node] != model::never && std::abs(started[0] - started[node]) > gross)
            shifts[node].knots.assign(Shift::slices + 1, static_cast<double>(started[0] - started[node]));
    return shifts;
}

// The knots lie on the node's own clock, and a correction's on the common one.
void correct(Shift& shift, const Shift& correction) {
    if (shift.knots.empty()) shift.knots.resize(Shift::slices + 1);
    for (int knot = 0; knot <= Shift::slices; knot++) {
        const Nanoseconds own = shift.range.from + shift.range.length() / Shift::slices * knot;
        shift.knots[knot] += correction.at(own + static_cast<Nanoseconds>(shift.knots[knot]));
    }
}

}  // namespace

Alignment align_clocks(const Run& run) {
    Alignment alignment{first_guess(run), std::vector<ClockFit>(run.nodes.size())};
    std::vector<Shift>& shifts = alignment.shifts;
    if (!shifts.empty()) alignment.fits[0].uncertainty = 0;
    if (shifts.size() < 2 || !run.has_mpi) return alignment;
    const Range common = shifts[0].range;
    for (Shift& shift : shifts) {
        const auto offset = static_cast<Nanoseconds>(shift.at(0));
        shift.range = {common.from - offset, common.to - offset};
    }
    for (int pass = 1;; pass++) {
        const Bounds bounds(run, shifts);
        Correction correction(bounds.all, shifts.size(), common);
        if (correction.holds() || pass == most_passes) {
            const std::vector<std::optional<double>> uncertainties = correction.uncertainties();
            for (size_t node = 0; node < shifts.size(); node++) {
                const Shift& shift = shifts[node];
                const double first = shift.at(shift.range.from);
                const double last = shift.at(shift.range.to);
                const Nanoseconds middle = common.from + common.length() / 2;
                alignment.fits[node] = {shift.at(middle - std::llround((first + last) / 2)),
                                        (last - first) / static_cast<double>(common.length()), uncertainties[node],
                                        bounds.counts[node]};
            }
            return alignment;
        }
        correction.solve(pass > 1);
        for (size_t node = 1; node < shifts.size(); node++) correct(shifts[node], correction.added[node]);
    }
}

}  // namespace parscope::analysis
