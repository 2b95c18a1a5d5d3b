#include "report/text/gprof.hpp"

#include <fmt/core.h>

#include "analysis/code/tables.hpp"
#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"

namespace parscope::text {
namespace {

using table::number_in;
using table::Row;
using table::Table;
using Name = std::pair<table::Value, table::Value>;  // function and module
using Calls = std::optional<int64_t>;                // only gprof's own files count them

struct Arc {
    Name other;
    double self = 0;
    double total = 0;
    Calls calls;
    Calls callees_calls;    // from all its callers
    bool is_inner = false;  // to itself or within a cycle, so that it passes no time on
};

struct GraphNode {
    size_t index = 0;
    Calls calls;
    int64_t recursive_calls = 0;
    const Name* cycle = nullptr;
    std::vector<Arc> callers;
    std::vector<Arc> callees;
};

std::string shown(const Name& name) { return table::printable(table::text_in(name.first)); }

bool is_cycle(const Name& name) { return table::text_in(name.first).starts_with("<cycle of "); }

Calls calls_in(const Table& table, const Row& row) {
    const double calls = table.has("calls") ? number_in(row[table.position("calls")]) : 0;
    return calls > 0 ? Calls(static_cast<int64_t>(calls)) : std::nullopt;
}

// The largest in which the longest call is not below 1, as gprof chooses it.
std::pair<const char*, double> unit_of_calls(const Table& functions) {
    double longest = 0;
    for (const Row& row : functions.rows)
        if (const Calls calls = calls_in(functions, row); calls && !is_cycle({row[0], row[1]}))
            longest = std::max(longest, number_in(row[functions.position("total_s")]) / static_cast<double>(*calls));
    if (longest >= 1) return {"s/call", 1};
    if (longest >= 1e-3 || longest == 0) return {"ms/call", 1e3};
    return longest >= 1e-6 ? std::pair("us/call", 1e6) : std::pair("ns/call", 1e9);
}

std::string flat_profile(Table functions, double all) {
    table::sort_rows(functions);
    double samples = 0;
    for (const Row& row : functions.rows) samples += number_in(row[functions.position("samples")]);
    const auto [unit, per_second] = unit_of_calls(functions);
    std::string text = fmt::format(
        "Flat profile:\n\nEach sample counts as {0:.2g} seconds.\n"
        "  %   cumulative   self              self     total\n"
        " time   seconds   seconds    calls {1:>8} {1:>8}  name\n",
        all / std::max(samples, 1.0), unit);
    double cumulative = 0;
    for (const Row& row : functions.rows) {
        const Name name{row[0], row[1]};
        const double self = number_in(row[functions.position("self_s")]);
        const double total = number_in(row[functions.position("total_s")]);
        const Calls calls = calls_in(functions, row);
        if ((self <= 0 && !calls) || is_cycle(name)) continue;
        const double scale = per_second / static_cast<double>(calls.value_or(1));
        text += fmt::format(
            "{:6.2f} {:9.2f} {:8.2f}{:27}  {}\n", all > 0 ? 100 * self / all : 0, cumulative += self, self,
            calls ? fmt::format(" {:8} {:8.2f} {:8.2f}", *calls, self * scale, total * scale) : "", shown(name));
    }
    return text;
}

std::map<Name, GraphNode> graph_nodes(const Table& functions, const Table& arcs) {
    std::map<Name, GraphNode> nodes;
    for (const Row& row : functions.rows)
        nodes.try_emplace({row[0], row[1]}, GraphNode{nodes.size() + 1, calls_in(functions, row)});
    const auto name_in = [&](const Row& row, const std::string& side) {
        return Name{row[arcs.position(side)], row[arcs.position(side + "_module")]};
    };
    for (const Row& row : arcs.rows)
        if (const auto caller = nodes.find(name_in(row, "caller")); caller != nodes.end() && is_cycle(caller->first))
            nodes[name_in(row, "callee")].cycle = &caller->first;
    for (const Row& row : arcs.rows) {
        const Name caller = name_in(row, "caller");
        const Name callee = name_in(row, "callee");
        GraphNode& from = nodes[caller];
        GraphNode& to = nodes[callee];
        Arc arc{callee, number_in(row[arcs.position("self_s")]), number_in(row[arcs.position("total_s")]),
                calls_in(arcs, row), to.calls};
        arc.is_inner = arc.calls && (caller == callee || (from.cycle != nullptr && from.cycle == to.cycle));
        if (caller == callee) to.recursive_calls = arc.calls.value_or(0);
        from.callees.push_back(arc);
        arc.other = caller;
        to.callers.insert(to.callers.begin(), arc);
    }
    return nodes;
}

std::string call_graph(Table functions, Table arcs, double all) {
    functions.order = {{"total_s", true}, {"self_s"}};
    table::sort_rows(functions);
    table::sort_rows(arcs);
    std::map<Name, GraphNode> nodes = graph_nodes(functions, arcs);
    const auto arc_line = [&](const Arc& arc) {
        const std::string times = arc.is_inner ? "" : fmt::format("{:8.2f}{:8.2f}", arc.self, arc.total - arc.self);
        std::string calls = arc.calls ? fmt::format(" {:7}", *arc.calls) : "";
        if (arc.calls && arc.callees_calls && !arc.is_inner) calls += fmt::format("/{}", *arc.callees_calls);
        return fmt::format("{:12}{:16}{:20} {} [{}]\n", "", times, calls, shown(arc.other), nodes[arc.other].index);
    };
    std::string text = "\f\n\t\t\tCall graph\n\n\nindex % time    self  children    called     name\n";
    for (const Row& row : functions.rows) {
        const GraphNode& node = nodes[{row[0], row[1]}];
        const double self = number_in(row[functions.position("self_s")]);
        const double total = number_in(row[functions.position("total_s")]);
        std::string calls = node.calls || node.recursive_calls > 0 ? fmt::format(" {:7}", node.calls.value_or(0)) : "";
        if (node.recursive_calls > 0) calls += fmt::format("+{}", node.recursive_calls);
        if (node.callers.empty()) text += fmt::format("{:49}<spontaneous>\n", "");
        for (const Arc& arc : node.callers) text += arc_line(arc);
        text += fmt::format("{:<6} {:5.1f}{:8.2f}{:8.2f}{:16} {} [{}]\n", fmt::format("[{}]", node.index),
                            all > 0 ? 100 * total / all : 0, self, total - self, calls, shown({row[0], row[1]}),
                            node.index);
        for (const Arc& arc : node.callees) text += arc_line(arc);
        text += std::string(47, '-') + '\n';
    }
    return text + "\f\n";
}

}  // namespace

std::string gprof_text(const analysis::Query& query) {
    if (!query.analysis.profile().weighs_time)
        throw Error("gprof's layout is for seconds, and this run was sampled on " + query.run().job.sample_on,
                    "Use --table functions.");
    const Table functions = analysis::tables::functions(query);
    double all = 0;
    for (const Row& row : functions.rows) all += number_in(row[functions.position("self_s")]);
    return flat_profile(functions, all) + call_graph(functions, analysis::tables::callgraph(query), all);
}

}  // namespace parscope::text
