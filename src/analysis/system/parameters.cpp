#include <fmt/format.h>

#include "analysis/system/facts.hpp"
#include "analysis/system/tables.hpp"

namespace parscope::analysis::tables {
namespace {

enum ParameterOrder { programs_own, from_environment, of_limit, of_kernel, of_parscope };

// Its name, value and default.
std::vector<std::array<std::string, 3>> settings_of(const format::Job& job) {
    const auto on_if = [](bool is_on) { return is_on ? "on" : "off"; };
    const auto or_else = [](const std::string& text, const char* otherwise) { return text.empty() ? otherwise : text; };
    std::vector<std::array<std::string, 3>> settings{
        {"--trace", on_if(job.budget == 0), "off"},
        {"--heap", on_if(job.follows_heap), "off"},
        {"--rate", job.rate ? std::to_string(*job.rate) : "falling", "falling"},
        {"--counters", or_else(fmt::format("{}", fmt::join(job.counters, ",")), "none"), "none"},
        {"--sample-on", or_else(job.sample_on, "CPU time"), "CPU time"}};
    if (job.budget != 0)
        settings.push_back({"--budget", std::to_string(job.budget), std::to_string(format::default_budget)});
    return settings;
}

Row setting_row(const model::Entry& entry, const std::string& source) {
    return {entry.text("name"), entry.text("value"), text_or_null(entry.text("default")), source};
}

void add_limits(Facts& facts, const Process& process, const model::Entry& limits) {
    for (const auto& [figure, name] : {std::pair{"stack", "stack bytes (ulimit -s)"},
                                       {"locked_memory", "locked bytes (ulimit -l)"},
                                       {"address_space", "address space bytes (ulimit -v)"},
                                       {"data", "data bytes (ulimit -d)"},
                                       {"open_files", "open files (ulimit -n)"},
                                       {"processes", "processes (ulimit -u)"},
                                       {"file_size", "file bytes (ulimit -f)"},
                                       {"core_size", "core dump bytes (ulimit -c)"},
                                       {"cpu_seconds", "CPU seconds (ulimit -t)"}})
        facts.add(process, of_limit,
                  {name, limits[figure] < 0 ? "unlimited" : fmt::format("{:.0f}", limits[figure]), null, "limit"});
}

void add_nodes_settings(Facts& facts, const Process& process) {
    const model::Ledger& node = process.segment->ledger;
    for (const model::Entry* entry : node.of("setting"))
        facts.add(process, of_kernel, setting_row(*entry, entry->text("source")));
    std::optional<double> least;
    for (const model::Entry* entry : node.of("memory_limit"))
        if (entry->text("kind") == "cgroup") least = std::min(least.value_or((*entry)["limit"]), (*entry)["limit"]);
    if (least) facts.add(process, of_limit, {"memory bytes (cgroup)", fmt::format("{:.0f}", *least), null, "limit"});
}

}  // namespace

Table parameters(const Query& query) {
    Facts facts(query, {{"name"}, {"value"}, {"default"}, {"source"}});
    const auto settings = settings_of(query.run().job);
    for (const Process* process : query.processes()) {
        std::map<std::string, const model::Entry*> latest;
        for (const model::Entry& entry : process->ledger.entries) {
            if (entry.is("parameter")) latest[entry.text("name")] = &entry;
            if (!entry.is_current) continue;
            if (entry.is("setting")) facts.add(*process, from_environment, setting_row(entry, entry.text("source")));
            if (!entry.is("limits")) continue;
            add_limits(facts, *process, entry);
            add_nodes_settings(facts, *process);
            for (const auto& [name, value, usual] : settings)
                facts.add(*process, of_parscope, {name, value, usual, "parscope"});
        }
        for (const auto& [name, entry] : latest) facts.add(*process, programs_own, setting_row(*entry, "program"));
    }
    return facts.finish("This run has no record of its settings.");
}

const DeclaredTable parameters_table({.name = "parameters",
                                      .description = "Settings and limits, and the program's own parameters",
                                      .make = parameters,
                                      .takes_by = true,
                                      .on_page = {Page::parameters}});

}  // namespace parscope::analysis::tables
