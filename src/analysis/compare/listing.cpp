#include "analysis/compare/listing.hpp"

#include "analysis/columns.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/sums.hpp"
#include "analysis/system/cores.hpp"
#include "analysis/system/settings.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/threads/teams.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::compare {
namespace {

using namespace analysis::tables;

// The column that each variable fills. The first that a run has counts.
constexpr std::pair<std::string_view, std::string_view> identities[] = {
    {"SLURM_JOB_ID", "job"},          {"PBS_JOBID", "job"},       {"LSB_JOBID", "job"},
    {"SLURM_JOB_ACCOUNT", "account"}, {"PBS_ACCOUNT", "account"}, {"LSB_PROJECT_NAME", "account"},
    {"SLURM_JOB_USER", "user"},       {"FLUX_JOB_ID", "job"},     {"SLURM_ARRAY_TASK_ID", ""},
    {"SLURM_JOB_START_TIME", ""}};

Value identity_of(const model::Run& run, std::string_view column) {
    const std::map<std::string, std::string> variables = analysis::schedulers_variables(run);
    for (const auto& [variable, its_column] : identities)
        if (const auto found = variables.find(std::string(variable)); its_column == column && found != variables.end())
            return found->second;
    return {};
}

struct NodeHours {
    double had = 0;
    double wasted = 0;
};

// The seconds in which a process kept a core at the program's work. CPU time alone has MPI's and OpenMP's spinning.
double useful_time(const analysis::Analysis& analysis, const model::Process& process) {
    const double cpu_time = seconds(process.facts.user_ns + process.facts.system_ns);
    const analysis::RankTime* rank = rank_time_of(analysis.overview, process);
    if (rank == nullptr || !rank->is_counted) return cpu_time;
    const analysis::ThreadUse use = thread_use(analysis.run, *rank);
    return use.threads > 1 ? use.useful : std::max(use.useful, cpu_time - seconds(rank->in_mpi));
}

// What the job had and no node of the run accounts for goes under no name.
std::map<std::string, NodeHours> hours_by_node(const analysis::Query& query, double cores) {
    constexpr double hour = 3600;
    const analysis::Analysis& analysis = query.analysis;
    const double wall = seconds(analysis.overview.wall) / hour;
    const bool is_known = cores > 0 && !analysis.overview.mpi_is_unmeasured && analysis::has_all_ranks(query.run());
    if (!is_known) return {};
    const analysis::Allocation allocation = analysis::allocation_of(query.run());
    std::map<std::string, NodeHours> nodes;
    for (const auto& [node, processes] : analysis::on_nodes(query.processes())) {
        const double own = std::min<double>(allocated_use(analysis, processes, allocation, 1).cores, cores);
        cores -= own;
        double useful = 0;
        for (const model::Process* process : processes) useful += useful_time(analysis, *process) / hour;
        nodes[query.run().nodes[node]] = {own * wall, std::max(own * wall - useful, 0.0)};
    }
    if (cores > 0) nodes[""] = {cores * wall, cores * wall};
    return nodes;
}

}  // namespace

std::string main_program(const analysis::Analysis& analysis) {
    std::map<std::string, Nanoseconds> times;
    for (const analysis::RankTime& rank : analysis.overview.ranks)
        times[rank.process->facts.name] += rank.process->facts.user_ns + rank.process->facts.system_ns;
    if (times.empty())
        return analysis.run.job.command.empty() ? "" : table::base_name(analysis.run.job.command.front());
    return analysis::key_of_most(times);
}

bool is_job_identity(const std::string& variable) {
    return std::ranges::any_of(identities, [&](const auto& identity) { return identity.first == variable; });
}

Table listing_of(const analysis::Query& query, const Table& summary, Table findings) {
    const model::Run& run = query.run();
    const table::Rows advice(std::move(findings));
    const table::Rows efficiencies(efficiency(query));
    Table result{.rows = {{}}};
    const auto add = [&](const char* column, Value value) {
        result.columns.push_back({column});
        result.rows.front().push_back(std::move(value));
    };
    for (const char* column : {"job", "user", "account"}) add(column, identity_of(run, column));
    add("program", text_or_null(main_program(query.analysis)));
    add("started_at", only_if(run.coverage.has_date, seconds(run.job.started_ns)));
    for (const char* column :
         {"status", "ranks", "nodes", "cores", "threads", "wall_s", "steps", "step_s", "steps_estimated"})
        add(column, summary.rows.front()[summary.position(column)]);
    add("efficiency", efficiencies.at("parallel", 0));
    for (const auto& [column, source] : {std::pair("finding", "title"), {"rule", "rule"}, {"saving_s", "saving_s"}})
        add(column, advice.size() != 0 ? advice.at(source, 0) : Value());

    const std::map<std::string, NodeHours> nodes = hours_by_node(query, table::Rows(summary).number("cores"));
    NodeHours all;
    const size_t width = result.columns.size();
    for (const auto& [node, hours] : nodes) {
        Row& row = result.rows.emplace_back(width);
        row.insert(row.end(), {text_or_null(node), hours.had, hours.wasted});
        all = {all.had + hours.had, all.wasted + hours.wasted};
    }
    add("node", null);
    add("core_hours", only_if(!nodes.empty(), all.had));
    add("wasted_core_hours", only_if(!nodes.empty(), all.wasted));
    return result;
}

}  // namespace parscope::compare
