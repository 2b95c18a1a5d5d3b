#include "import/gprof/call_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace parscope::importing {
namespace {

using Cycle = std::vector<uint32_t>;  // or a function that is in none

// Tarjan's algorithm, with a stack of its own. Callees come before their callers.
std::vector<Cycle> find_cycles(const CallGraph& graph) {
    struct Visit {
        uint32_t function;
        std::map<uint32_t, uint64_t>::const_iterator next;
        uint32_t place;  // in `open`
    };
    constexpr uint32_t unseen = UINT32_MAX;
    constexpr uint32_t done = UINT32_MAX - 1;
    std::vector<uint32_t> lowest(graph.functions.size(), unseen);  // the first place in `open` that each can reach
    std::vector<uint32_t> open;
    std::vector<Visit> visits;
    std::vector<Cycle> cycles;
    const auto begin = [&](uint32_t function) {
        lowest[function] = open.size();
        visits.push_back({function, graph.functions[function].callees.begin(), lowest[function]});
        open.push_back(function);
    };
    for (uint32_t root = 0; root < graph.functions.size(); root++) {
        if (lowest[root] == unseen) begin(root);
        while (!visits.empty()) {
            Visit& visit = visits.back();
            if (visit.next == graph.functions[visit.function].callees.end()) {
                if (lowest[visit.function] == visit.place) {
                    cycles.emplace_back(open.begin() + visit.place, open.end());
                    for (const uint32_t member : cycles.back()) lowest[member] = done;
                    open.resize(visit.place);
                }
                visits.pop_back();
            } else if (const uint32_t callee = visit.next->first; lowest[callee] == unseen) {
                begin(callee);
            } else {
                lowest[visit.function] = std::min(lowest[visit.function], lowest[callee]);
                ++visit.next;
            }
        }
    }
    return cycles;
}

// Some of the time of a function, and the stack that leads there.
struct Piece {
    StackId stack{};
    double time = 0;
};

// Pours `pieces` into `outlets`, whose sizes add up to as much. Each gets its share of each piece, while that is at
// least `grain`. The rest fills one outlet after another, for the ways through a graph are far too many to follow.
template <class Pour>
void deal(std::vector<Piece> pieces, std::vector<double> outlets, double grain, Pour pour) {
    const double all = std::accumulate(outlets.begin(), outlets.end(), 0.0);
    if (all <= 0) return;
    std::vector<std::pair<double, size_t>> shares;
    for (size_t outlet = 0; outlet < outlets.size(); outlet++) shares.emplace_back(outlets[outlet] / all, outlet);
    std::ranges::sort(shares, std::greater());
    for (Piece& piece : pieces) {
        const double whole = piece.time;
        for (const auto& [share, outlet] : shares) {
            if (whole * share < grain) break;
            pour(piece.stack, outlet, whole * share);
            piece.time -= whole * share;
            outlets[outlet] -= whole * share;
        }
    }
    constexpr double negligible = 0.01;
    size_t outlet = 0;
    for (Piece& piece : pieces) {
        while (piece.time > negligible && outlet < outlets.size()) {
            const double time = std::min(piece.time, outlets[outlet]);
            if (time > negligible) pour(piece.stack, outlet, time);
            piece.time -= time;
            if ((outlets[outlet] -= time) <= negligible) outlet++;
        }
    }
}

// The graph without circles: the functions, and after them a node for each cycle.
class Unfolding {
public:
    Unfolding(const CallGraph& graph, RunBuilder& run, ThreadBuilder thread)
        : graph_(graph), run_(run), thread_(thread) {
        for (const CallGraph::Function& function : graph.functions) add_node(function.place);
        for (Cycle& cycle : find_cycles(graph)) add_cycle(std::move(cycle));
        count_calls();
        for (const uint32_t node : callees_first_) add_up(nodes_[node]);
    }

    void add_samples() {
        double all = 0;
        for (const Node& node : nodes_) all += node.own;
        grain_ = std::max(all / finest_share, 1.0);
        for (auto number = callees_first_.rbegin(); number != callees_first_.rend(); ++number) unfold(*number);
    }

private:
    static constexpr double finest_share = 20'000;

    struct Node {
        LocationId beginning{};
        LocationId frame{};                  // without a line, since gprof knows where a call is only to some bytes
        uint32_t whole = 0;                  // its cycle's node, or its own
        std::map<uint32_t, double> callees;  // calls
        double calls = 0;
        double own = 0;
        double total = 0;
        std::vector<std::vector<Piece>> arrivals;  // by caller
    };

    uint32_t add_node(Place place) {
        Node node{.beginning = run_.place(place), .whole = static_cast<uint32_t>(nodes_.size())};
        place.line = 0;
        node.frame = run_.place(place);
        nodes_.push_back(std::move(node));
        return nodes_.back().whole;
    }

    void add_cycle(Cycle members) {
        callees_first_.insert(callees_first_.end(), members.begin(), members.end());
        if (members.size() == 1) return;
        const auto name_of = [&](uint32_t member) -> const std::string& {
            return graph_.functions[member].place.function;
        };
        const Place& first = graph_.functions[std::ranges::min(members, {}, name_of)].place;
        const uint32_t whole = add_node({"<cycle of " + first.function + ">", {}, 0, first.module});
        callees_first_.push_back(whole);
        for (const uint32_t member : members) {
            nodes_[member].whole = whole;
            nodes_[whole].callees[member] = nodes_[member].calls = 1;
        }
    }

    void count_calls() {
        for (uint32_t number = 0; number < graph_.functions.size(); number++) {
            Node& caller = nodes_[number];
            for (const auto& [callee, calls] : graph_.functions[number].callees) {
                const uint32_t whole = nodes_[callee].whole;
                if (whole == caller.whole) {
                    thread_.count_calls(caller.beginning, nodes_[callee].beginning, calls);
                    continue;
                }
                thread_.count_calls(caller.beginning, nodes_[whole].beginning, calls);
                if (whole != callee) thread_.count_calls(nodes_[whole].beginning, nodes_[callee].beginning, calls);
                caller.callees[whole] += static_cast<double>(calls);
                nodes_[whole].calls += static_cast<double>(calls);
            }
            for (const auto& [line, time] : graph_.functions[number].own_time) caller.own += time;
        }
    }

    double time_of_arc(uint32_t callee, double calls) const {
        return nodes_[callee].total * calls / nodes_[callee].calls;
    }

    void add_up(Node& node) const {
        node.total = node.own;
        for (const auto& [callee, calls] : node.callees) node.total += time_of_arc(callee, calls);
    }

    void unfold(uint32_t number) {
        Node& node = nodes_[number];
        if (node.total <= 0) return;
        if (node.calls == 0) node.arrivals = {{{StackId(), node.total}}};
        // Each caller's time is divided between this function and its callees in the same proportion.
        std::vector<Piece> staying;
        std::vector<Piece> going_on;
        for (std::vector<Piece>& pieces : std::exchange(node.arrivals, {})) {
            double time = 0;
            for (const Piece& piece : pieces) time += piece.time;
            const double own = time * node.own / node.total;
            deal(std::move(pieces), {own, time - own}, grain_, [&](StackId stack, size_t outlet, double part) {
                std::vector<Piece>& way = outlet == 0 ? staying : going_on;
                if (way.empty() || way.back().stack != stack) way.push_back({stack});
                way.back().time += part;
            });
        }
        if (number < graph_.functions.size()) sample(graph_.functions[number], std::move(staying));
        pass_on(node, std::move(going_on));
    }

    void sample(const CallGraph::Function& function, std::vector<Piece> pieces) {
        std::vector<LocationId> lines;
        std::vector<double> times;
        for (const auto& [line, time] : function.own_time) {
            lines.push_back(line);
            times.push_back(time);
        }
        std::vector<std::vector<Piece>> by_line(lines.size());
        deal(std::move(pieces), std::move(times), grain_, [&](StackId stack, size_t line, double time) {
            by_line[line].push_back({stack, time});
        });
        double unrounded = 0;
        for (size_t line = 0; line < lines.size(); line++) {
            for (const Piece& piece : by_line[line]) {
                const double weight = std::round(unrounded += piece.time);
                unrounded -= weight;
                if (weight > 0) thread_.sample(run_.stack(piece.stack, lines[line]), static_cast<int64_t>(weight));
            }
        }
    }

    void pass_on(const Node& node, std::vector<Piece> pieces) {
        std::vector<std::vector<Piece>*> arrivals;
        std::vector<double> times;
        for (const auto& [callee, calls] : node.callees) {
            arrivals.push_back(&nodes_[callee].arrivals.emplace_back());
            times.push_back(time_of_arc(callee, calls));
        }
        deal(std::move(pieces), std::move(times), grain_, [&](StackId stack, size_t callee, double time) {
            arrivals[callee]->push_back({run_.stack(stack, node.frame), time});
        });
    }

    const CallGraph& graph_;
    RunBuilder& run_;
    ThreadBuilder thread_;
    std::vector<Node> nodes_;
    std::vector<uint32_t> callees_first_;
    double grain_ = 1;
};

}  // namespace

void add_call_graph(const CallGraph& graph, RunBuilder& run, ThreadBuilder thread) {
    Unfolding(graph, run, thread).add_samples();
}

}  // namespace parscope::importing
