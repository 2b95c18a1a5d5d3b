#include "cli/gprof.hpp"

#include <fmt/core.h>

#include "analysis/tables/tables.hpp"
#include "error/error.hpp"
#include "table/selection.hpp"
#include "table/words.hpp"

namespace parscope::cli {
namespace {

using table::number_in;
using table::Row;
using table::Table;
using Name = std::pair<table::Value, table::Value>;  // function and module

struct Arc {
    Name other;
    double self = 0;
    double total = 0;
};

struct Entry {
    size_t index = 0;
    std::vector<Arc> callers;
    std::vector<Arc> callees;
};

std::string shown(const Name& name) { return table::printable(table::text_in(name.first)); }

std::string flat_profile(Table functions, double all) {
    table::sort_rows(functions);
    double samples = 0;
    for (const Row& row : functions.rows) samples += number_in(row[functions.position("samples")]);
    std::string text = fmt::format(
        "Flat profile:\n\nEach sample counts as {:.2g} seconds.\n"
        "  %   cumulative   self              self     total\n"
        " time   seconds   seconds    calls  ms/call  ms/call  name\n",
        all / std::max(samples, 1.0));
    double cumulative = 0;
    for (const Row& row : functions.rows) {
        const double self = number_in(row[functions.position("self_s")]);
        if (self > 0)
            text += fmt::format("{:6.2f} {:9.2f} {:8.2f}{:29}{}\n", 100 * self / all, cumulative += self, self, "",
                                shown({row[0], row[1]}));
    }
    return text;
}

std::string call_graph(Table functions, Table arcs, double all) {
    functions.order = {{"total_s", true}, {"self_s"}};
    table::sort_rows(functions);
    table::sort_rows(arcs);
    std::map<Name, Entry> entries;
    for (const Row& row : functions.rows) entries.try_emplace({row[0], row[1]}, Entry{entries.size() + 1});
    for (const Row& row : arcs.rows) {
        const Name caller{row[arcs.position("caller")], row[arcs.position("caller_module")]};
        const Name callee{row[arcs.position("callee")], row[arcs.position("callee_module")]};
        const double self = number_in(row[arcs.position("self_s")]);
        const double total = number_in(row[arcs.position("total_s")]);
        entries[caller].callees.push_back({callee, self, total});
        entries[callee].callers.insert(entries[callee].callers.begin(), {caller, self, total});
    }
    const auto arc_line = [&](const Arc& arc) {
        return fmt::format("{:12}{:8.2f}{:8.2f}{:21}{} [{}]\n", "", arc.self, arc.total - arc.self, "",
                           shown(arc.other), entries[arc.other].index);
    };
    std::string text = "\f\n\t\t\tCall graph\n\n\nindex % time    self  children    called     name\n";
    for (const Row& row : functions.rows) {
        const Entry& entry = entries[{row[0], row[1]}];
        const double self = number_in(row[functions.position("self_s")]);
        const double total = number_in(row[functions.position("total_s")]);
        if (entry.callers.empty()) text += fmt::format("{:49}<spontaneous>\n", "");
        for (const Arc& arc : entry.callers) text += arc_line(arc);
        text += fmt::format("{:<6} {:5.1f}{:8.2f}{:8.2f}{:17}{} [{}]\n", fmt::format("[{}]", entry.index),
                            100 * total / all, self, total - self, "", shown({row[0], row[1]}), entry.index);
        for (const Arc& arc : entry.callees) text += arc_line(arc);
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

}  // namespace parscope::cli
