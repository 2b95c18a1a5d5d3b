#include "analysis/mpi/waiting/alignment.hpp"

#include <array>
#include <cmath>

namespace parscope::analysis {
namespace {

constexpr int max_rounds = 5;
constexpr double max_drift = 2e-3;
constexpr double unbounded = 1e300;

// Bounds that leave less room than this are those of the network, and the truth lies in the middle.
constexpr double narrow = 50'000;

// What to add to each node's shift, so that all of one round's bounds hold.
class Correction {
public:
    Correction(std::vector<Bound> bounds, size_t nodes, Range range)
        : added(nodes, Shift{range, std::vector<double>(Shift::pieces + 1)}),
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
        if (try_offsets()) return;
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
                for (Limits* part : {&parts.back(), &parts[added[node].piece_of(bound->time) * 4 / Shift::pieces]}) {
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
            if (width() < std::max(narrow, -std::min(below, above))) return (above - below) / 2;
            return below < 0 ? 1 - below : above - 1;
        }
    };

    double slack_of(const Bound& bound) const {
        return bound.slack + added[bound.to].at(bound.time) - added[bound.from].at(bound.time);
    }

    double from_middle(Nanoseconds time) const {
        return static_cast<double>(time - range_.from) - static_cast<double>(range_.length()) / 2;
    }

    // The least amounts by which nodes must be moved forward (`sign` 1) or back, if there are any that do.
    std::optional<std::vector<double>> min_moves(const std::vector<Bound>& pairs, double sign) const {
        std::vector<double> moves(added.size());
        for (size_t round = 0; round <= added.size(); round++) {
            bool has_moved = false;
            for (const Bound& bound : pairs) {
                const double lacking = moves[bound.from] - moves[bound.to] - bound.slack;
                if (lacking > 0) moves[sign > 0 ? bound.to : bound.from] += sign * lacking;
                has_moved |= lacking > 0;
            }
            if (!has_moved) return moves;
        }
        return std::nullopt;
    }

    // Without drift it is a problem of shortest paths, and so is solved at once for any number of nodes.
    bool try_offsets() {
        std::vector<Bound> pairs;
        for (const Bound& bound : bounds_) {
            if (pairs.empty() || pairs.back().from != bound.from || pairs.back().to != bound.to) pairs.push_back(bound);
            pairs.back().slack = std::min(pairs.back().slack, bound.slack);
        }
        const std::optional<std::vector<double>> forward = min_moves(pairs, 1);
        const std::optional<std::vector<double>> back = forward ? min_moves(pairs, -1) : std::nullopt;
        if (!forward || !back) return false;
        std::vector<double> moves;
        for (size_t node = 0; node < added.size(); node++) moves.push_back(((*forward)[node] + (*back)[node]) / 2);
        for (int sweep = 0; sweep < 4; sweep++) {
            for (const size_t node : order_) {
                Limits limits;
                for (const Bound* bound : of_node_[node]) {
                    double& limit = bound->to == node ? limits.below : limits.above;
                    limit = std::min(limit, bound->slack + moves[bound->to] - moves[bound->from]);
                }
                // A node that was moved is left a little room, for the rounding of its times.
                const double wanted = (limits.above - limits.below) / 2;
                if (limits.width() < std::max(narrow, std::abs(moves[node]))) {
                    moves[node] += wanted;
                } else if (std::min(limits.below, limits.above) < 4) {
                    moves[node] += std::copysign(4, wanted);
                }
            }
        }
        for (size_t node = 0; node < added.size(); node++) std::ranges::fill(added[node].knots, moves[node] - moves[0]);
        return true;
    }

    void fit_line(size_t node, const std::vector<bool>& is_placed) {
        struct Held {
            bool is_below;
            double slack;
            double from_middle;
        };
        std::vector<Held> held;
        for (const Bound* bound : of_node_[node])
            if (is_placed[bound->from + bound->to - node])
                held.push_back({bound->to == node, slack_of(*bound), from_middle(bound->time)});
        const auto limits_with = [&](double drift) {
            Limits limits;
            for (const Held& bound : held) {
                if (bound.is_below) limits.below = std::min(limits.below, bound.slack + drift * bound.from_middle);
                if (!bound.is_below) limits.above = std::min(limits.above, bound.slack - drift * bound.from_middle);
            }
            return limits;
        };
        // The room between the bounds is concave in the drift.
        double drift = 0;
        if (limits_with(0).width() < 0) {
            double high = max_drift;
            drift = -max_drift;
            for (int step = 0; step < 70; step++) {
                const double third = (high - drift) / 3;
                limits_with(drift + third).width() < limits_with(high - third).width() ? drift += third : high -= third;
            }
        }
        const Limits limits = limits_with(drift);
        const double move = drift != 0 ? (limits.above - limits.below) / 2 : limits.move();
        for (int knot = 0; knot <= Shift::pieces; knot++)
            added[node].knots[knot] += move + drift * from_middle(range_.from + range_.length() / Shift::pieces * knot);
    }

    // A rate that wanders fits no line.
    void bend(size_t node) {
        for (int piece = 0; piece < Shift::pieces; piece++) {
            Limits limits;
            for (const Bound* bound : of_node_[node]) {
                if (added[node].piece_of(bound->time) != piece) continue;
                double& limit = bound->to == node ? limits.below : limits.above;
                limit = std::min(limit, slack_of(*bound));
            }
            added[node].knots[piece] += limits.move();
            added[node].knots[piece + 1] += limits.move();
        }
    }

    std::vector<Bound> bounds_;
    std::vector<std::vector<const Bound*>> of_node_;
    std::vector<size_t> order_;
    Range range_;
};

// The knots lie on the node's own clock, and a correction's on the common one.
void correct(Shift& shift, const Shift& correction) {
    if (shift.knots.empty()) shift.knots.resize(Shift::pieces + 1);
    for (int knot = 0; knot <= Shift::pieces; knot++) {
        const Nanoseconds own = shift.range.from + shift.range.length() / Shift::pieces * knot;
        shift.knots[knot] += correction.at(own + static_cast<Nanoseconds>(shift.knots[knot]));
    }
}

}  // namespace

// A wall clock that is grossly wrong shows in when its ranks left MPI_Init.
std::vector<Shift> first_guess_of_clocks(const Run& run) {
    constexpr Nanoseconds gross = 100'000'000;
    Range range = model::no_range;
    std::vector<Nanoseconds> started(run.nodes.size(), model::never);
    for (const Process& process : run.processes) {
        const size_t node = process.segment->node_number;
        if (process.facts.mpi && process.world == 0)
            started[node] = std::min(started[node], process.facts.mpi->init_returned_ns);
        if (node == 0) range.widen({process.facts.started_ns, process.last_seen()});
    }
    std::vector<Shift> shifts(run.nodes.size(), {range.length() >= Shift::pieces ? range : Range{0, Shift::pieces}});
    for (size_t node = 1; node < shifts.size(); node++)
        if (started[0] != model::never && started[node] != model::never && std::abs(started[0] - started[node]) > gross)
            shifts[node].knots.assign(Shift::pieces + 1, static_cast<double>(started[0] - started[node]));
    return shifts;
}

Alignment align_clocks(const Run& run, const std::function<Bounds(const std::vector<Shift>&)>& bounds_under) {
    Alignment alignment{first_guess_of_clocks(run), std::vector<ClockFit>(run.nodes.size())};
    std::vector<Shift>& shifts = alignment.shifts;
    if (!shifts.empty()) alignment.fits[0].uncertainty = 0;
    if (shifts.size() < 2 || !run.has_mpi) return alignment;
    const Range common = shifts[0].range;
    for (Shift& shift : shifts) {
        const auto offset = static_cast<Nanoseconds>(shift.at(0));
        shift.range = {common.from - offset, common.to - offset};
    }
    for (int round = 1;; round++) {
        Bounds bounds = bounds_under(shifts);
        bounds.counts.resize(shifts.size());
        Correction correction(std::move(bounds.tightest), shifts.size(), common);
        if (correction.holds() || round == max_rounds) {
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
        correction.solve(round > 1);
        for (size_t node = 1; node < shifts.size(); node++) correct(shifts[node], correction.added[node]);
    }
}

}  // namespace parscope::analysis
