#include <fmt/format.h>

#include "analysis/system/facts.hpp"
#include "analysis/system/tables.hpp"
#include "schema/memory.hpp"
#include "schema/regions.hpp"
#include "schema/system.hpp"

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
    if (!job.without.empty()) settings.push_back({"--without", fmt::format("{}", fmt::join(job.without, ",")), "none"});
    if (job.budget != 0)
        settings.push_back({"--budget", std::to_string(job.budget), std::to_string(format::default_budget)});
    return settings;
}

// "1.0" is "1", and "FALSE" is "false".
bool is_same_setting(const std::string& a, const std::string& b) {
    const auto number = [](const std::string& text) {
        char* end = nullptr;
        const double value = strtod(text.c_str(), &end);
        return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
    };
    return table::lower_case(a) == table::lower_case(b) || (number(a) && number(a) == number(b));
}

Row setting_row(const std::string& name, const std::string& value, const std::string& usual,
                const std::string& source) {
    return {name, value, text_or_null(usual), source, only_if(!usual.empty(), !is_same_setting(value, usual))};
}

Row setting_row(const auto& setting, const std::string& source) {
    Row row = setting_row(setting.name, setting.value, setting.default_, source);
    // A variable's default may be unknown, but it is not set unless somebody sets it.
    if (setting.default_.empty() && source != "kernel" && source != "scheduler" && source != "program")
        row.back() = true;
    return row;
}

void add_limits(Facts& facts, const Process& process, const model::Row<schema::Limits>& limits) {
    for (const auto& [limit, name] : {std::pair{limits.stack, "stack bytes (ulimit -s)"},
                                      {limits.locked_memory, "locked bytes (ulimit -l)"},
                                      {limits.address_space, "address space bytes (ulimit -v)"},
                                      {limits.data, "data bytes (ulimit -d)"},
                                      {limits.open_files, "open files (ulimit -n)"},
                                      {limits.processes, "processes (ulimit -u)"},
                                      {limits.file_size, "file bytes (ulimit -f)"},
                                      {limits.core_size, "core dump bytes (ulimit -c)"},
                                      {limits.cpu_seconds, "CPU seconds (ulimit -t)"}})
        facts.add(process, of_limit, setting_row(name, limit >= 0 ? std::to_string(*limit) : "unlimited", "", "limit"));
}

void add_nodes_settings(Facts& facts, const Process& process) {
    for (const auto& setting : process.segment->metrics<schema::Setting>())
        facts.add(process, of_kernel, setting_row(setting, setting.source));
    std::optional<int64_t> least;
    for (const auto& shared : process.segment->metrics<schema::MemoryLimit>())
        if (shared.kind == "cgroup") least = std::min(least.value_or(shared.limit), shared.limit);
    if (least) facts.add(process, of_limit, setting_row("memory bytes (cgroup)", std::to_string(*least), "", "limit"));
}

}  // namespace

Table parameters(const Query& query) {
    Facts facts(query, {{"name"}, {"value"}, {"default"}, {"source"}, flag_column("is_changed")});
    const auto settings = settings_of(query.run().job);
    for (const Process* process : query.processes()) {
        for (const auto& setting : process->metrics<schema::Setting>())
            if (setting.is_current) facts.add(*process, from_environment, setting_row(setting, setting.source));
        if (const auto* limits = process->last<schema::Limits>(); limits != nullptr && limits->is_current) {
            add_limits(facts, *process, *limits);
            add_nodes_settings(facts, *process);
            for (const auto& [name, value, usual] : settings)
                facts.add(*process, of_parscope, setting_row(name, value, usual, "parscope"));
        }
        std::map<std::string, Row> latest;
        for (const auto& own : process->metrics<schema::Parameter>()) latest[own.name] = setting_row(own, "program");
        for (const auto& [name, row] : latest) facts.add(*process, programs_own, row);
    }
    return facts.finish("This run has no record of its settings.");
}

constexpr table::TableMeaning about_parameters{
    .rows =
        "A row for each setting and each value that it had. Open MPI's `--mca` options reach the ranks as variables, "
        "and so are included. Settings in an MPI's configuration files are not.",
    .columns = {{"name", "text", "The setting."},
                {"value", "text", "Its value."},
                {"default", "text", "Its default. It is null where that depends on the version or the machine."},
                {"source", "text",
                 "Whose setting it is.\n"
                 "`program`: what the program passed to `parscope_parameter`. The latest value of a name counts.\n"
                 "`MPI`, `OpenMP`, `BLAS`, `GPU`, `libraries`, `scheduler`: known environment variables that were set "
                 "when the program started, and not to their default.\n"
                 "`limit`: those of `ulimit`, and the control group's on memory.\n"
                 "`kernel`: huge pages, the governor and NUMA balancing, and overcommit, zone reclaim and access to "
                 "perf events where they are unusual.\n"
                 "`parscope`: the run's own options."},
                {"is_changed", "flag", "The value is not the default. It is null where that cannot be told."},
                meanings::holding_ranks}};

const DeclaredTable parameters_table({.name = "parameters",
                                      .description = "Settings and limits, and the program's own parameters",
                                      .about = about_parameters,
                                      .make = parameters,
                                      .takes_by = true,
                                      .on_page = {Page::parameters}});

}  // namespace parscope::analysis::tables
