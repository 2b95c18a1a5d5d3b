#include "analysis/code/sampled.hpp"

#include <fmt/core.h>

namespace parscope::analysis::tables {
namespace {

std::vector<const Process*> sampled_processes(const Query& query) {
    const Profile& profile = query.analysis.profile();
    std::vector<const Process*> processes = query.processes();
    if (query.may_estimate && query.by == table::By::nothing && query.ranks.empty())
        std::erase_if(processes, [&](const Process* process) { return !profile.keeps(*process); });
    return processes;
}

double ranks_among(const std::vector<const Process*>& processes) {
    return std::max(static_cast<double>(std::ranges::count_if(processes, &Process::is_rank)), 1.0);
}

}  // namespace

SampledTable::SampledTable(const Query& query, std::vector<Column> keys, std::vector<std::string> amounts,
                           bool has_calls)
    : query_(query),
      profile_(query.analysis.profile()),
      amounts_(std::move(amounts)),
      has_calls_(has_calls),
      processes_(sampled_processes(query)),
      scale_(ranks_among(query.processes()) / ranks_among(processes_)),
      is_estimated_(query.run().coverage.callers == schema::Callers::estimated),
      grouping_(query.grouping(all_columns(std::move(keys)), column_of(amounts_.front()))) {
    grouping_.has_all_ranks = scale_ <= 1;
}

std::vector<Column> SampledTable::all_columns(std::vector<Column> keys) const {
    // A function's own time is measured, but not its share by caller.
    for (const std::string& amount : amounts_)
        keys.push_back(time_column(
            amount + "_s",
            scale_ > 1 || (is_estimated_ && (amount != "self" || amounts_.front() != "self")) ? "estimated" : ""));
    for (const std::string& amount : amounts_)
        if (!profile_.weighs_time) keys.push_back(count_column(amount + "_events"));
    keys.push_back({"share", Unit::share, Combine::sum});
    keys.push_back(hidden(count_column("samples")));
    if (has_calls_) keys.push_back(count_column("calls"));
    if (is_estimated_ || scale_ > 1) keys.push_back(flag_column("estimated"));
    return keys;
}

void SampledTable::for_each_thread(
    const std::function<void(const table::Where&, const std::map<PathId, PathWeight>&)>& visit) {
    for_each_threads_samples([&](const Process& process, uint32_t thread, const std::vector<Sample>& samples) {
        visit(query_.where(process, thread), by_path(samples));
    });
}

void SampledTable::for_each_threads_samples(
    const std::function<void(const Process&, uint32_t, const std::vector<Sample>&)>& visit) {
    totals_ = query_.grouping({count_column("weight")});
    for (const Process* process : processes_) {
        for (const auto& [number, thread] : process->threads) {
            const std::vector<Sample> samples =
                amounts_.back() == "wall" ? profile_.wall(*process, number) : profile_.of(*process, number);
            int64_t weight = 0;
            for (const Sample& sample : samples) weight += sample.is_off_cpu ? 0 : sample.weight;
            totals_->add(query_.where(*process, number), {weight});
            visit(*process, number, samples);
        }
    }
}

void SampledTable::add(const table::Where& where, Row keys, const std::vector<std::optional<int64_t>>& weights,
                       int64_t samples, Value calls) {
    keys.reserve(keys.size() + 2 * weights.size() + 4);
    const auto scaled = [&](int64_t weight) { return static_cast<double>(weight) * scale_; };
    for (const std::optional<int64_t>& weight : weights)
        keys.push_back(profile_.weighs_time && weight ? Value(scaled(*weight) / 1e9) : Value());
    for (const std::optional<int64_t>& weight : weights)
        if (!profile_.weighs_time)
            keys.push_back(weight && scale_ > 1 ? integer(scaled(*weight)) : integer_or_null(weight));
    keys.emplace_back(static_cast<double>(weights.front().value_or(0)));  // until `finish` divides it
    keys.emplace_back(samples);
    if (has_calls_) keys.push_back(std::move(calls));
    if (is_estimated_ || scale_ > 1) keys.emplace_back(true);
    grouping_.add(where, std::move(keys));
}

Table SampledTable::finish() {
    Table result = grouping_.finish({{column_of(amounts_.front()), true}, {column_of(amounts_.back()), true}});
    // A share is of all that was sampled in the same node, rank or thread.
    std::map<Row, double> total_at;
    ptrdiff_t width = 0;
    for (const Row& row : (totals_ ? totals_->finish({}) : Table()).rows) {
        width = std::ssize(row) - 1;
        total_at[{row.begin(), row.begin() + width}] = number_in(row.back());
    }
    const size_t share = result.position("share");
    for (Row& row : result.rows)
        row[share] = number_in(row[share]) / std::max(total_at[{row.begin(), row.begin() + width}], 1.0);
    if (scale_ > 1)
        result.note = fmt::format("This is estimated from {} of the ranks. `parscope report --table` reads all.",
                                  table::percent(1 / scale_));
    if (result.rows.empty())
        result.note = query_.run().job.rate == 0U ? "Sampling was turned off by --rate 0." : "There are no samples.";
    return result;
}

}  // namespace parscope::analysis::tables
