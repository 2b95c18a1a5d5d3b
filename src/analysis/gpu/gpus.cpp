// The tables `gpus` and `gpus-over-time`.
#include <fmt/core.h>

#include "analysis/columns.hpp"
#include "analysis/gpu/devices.hpp"

namespace parscope::analysis::tables {
namespace {

using Sensed = Sensor::Metrics;

struct SensorColumn {
    Sensor sensor;
    const char* column;
    Unit unit;
    double scale;
    bool is_shown;
};

constexpr SensorColumn sensor_columns[] = {
    {{&Sensed::use, &Sensed::use_for}, "use_share", Unit::share, 0.01, true},
    {{&Sensed::clock, &Sensed::clock_for}, "clock_mhz", Unit::count, 1, true},
    {{&Sensed::memory_clock, &Sensed::memory_clock_for}, "memory_clock_mhz", Unit::count, 1, false},
    {{&Sensed::power, &Sensed::power_for}, "power_w", Unit::count, 0.001, true},
    {{&Sensed::temperature, &Sensed::temperature_for}, "temperature_c", Unit::count, 1, true},
    {{&Sensed::memory, &Sensed::memory_for}, "used_bytes", Unit::bytes, 1, false}};

Column fact_column(std::string name, Unit unit, bool is_shown = true, std::string estimated_if = {}) {
    return {std::move(name), unit, Combine::latest, std::move(estimated_if), is_shown};
}

Value sensed_value(const SensorColumn& column, std::optional<double> mean) {
    if (!mean) return null;
    return column.unit == Unit::share ? Value(*mean * column.scale) : integer(*mean * column.scale + 0.5);
}

std::vector<Column> gpu_columns() {
    std::vector<Column> columns = {fact_column("gpu", Unit::id),
                                   fact_column("nvidia_smi", Unit::id),
                                   fact_column("model", Unit::text),
                                   fact_column("capability", Unit::text),
                                   fact_column("memory_bytes", Unit::bytes),
                                   fact_column("multiprocessors", Unit::count, false),
                                   hidden({"pci"}),
                                   hidden({"uuid"}),
                                   fact_column("ranks", Unit::text),
                                   fact_column("busy_share", Unit::share, true, "estimated"),
                                   fact_column("busy_s", Unit::seconds, false, "estimated"),
                                   fact_column("idle_s", Unit::seconds, true, "estimated"),
                                   fact_column("kernels", Unit::count, false),
                                   fact_column("kernel_s", Unit::seconds, false),
                                   fact_column("transfer_s", Unit::seconds, false),
                                   fact_column("live_bytes", Unit::bytes, false),
                                   fact_column("peak_bytes", Unit::bytes),
                                   flag_column("estimated")};
    columns.front().note = "`gpu` is CUDA's number, as the first rank that uses it sees it.";
    for (const SensorColumn& each : sensor_columns)
        columns.push_back(fact_column(each.column, each.unit, each.is_shown));
    columns[columns.size() - std::size(sensor_columns)].note =
        "Use, clocks, power and temperature are NVML's means, of the whole card and any other jobs on it.";
    columns.push_back(fact_column("most_clock_mhz", Unit::count, false));
    columns.push_back(fact_column("power_limit_w", Unit::count, false));
    return columns;
}

Row gpu_row(const Gpu& gpu) {
    Row row = {integer(gpu.ordinal()), integer_or_null(gpu.nvidia_smi())};
    if (gpu.described != nullptr) {
        const auto& facts = *gpu.described;
        const auto known = [](int64_t number) { return number > 0 ? number : Value(); };
        row.insert(row.end(), {text_or_null(facts.model),
                               facts.major > 0 ? Value(fmt::format("{}.{}", facts.major, facts.minor)) : Value(),
                               known(facts.memory), known(facts.multiprocessors), text_or_null(facts.pci),
                               text_or_null(facts.uuid)});
    } else {
        row.insert(row.end(), {null, null, null, null, null, null});
    }
    const GpuUse use = gpu.use();
    row.insert(row.end(),
               {text_or_null(table::ranges(gpu.working_ranks())), share_of(use.busy(), use.time()), use.busy(),
                use.is_open() ? Value(use.time() - use.busy()) : Value(), integer(use.kernels), use.kernel_time,
                use.transfer_time, integer(use.live_bytes), integer(use.peak_bytes), use.is_estimated()});
    for (const SensorColumn& each : sensor_columns) row.push_back(sensed_value(each, gpu.mean(each.sensor)));
    Sensed latest{};
    if (!gpu.sensors.empty()) latest = *gpu.sensors.back();
    row.push_back(integer_or_null(latest.most_clock));
    row.push_back(latest.power_limit ? integer(static_cast<double>(*latest.power_limit) / 1000 + 0.5) : Value());
    return row;
}

}  // namespace

Table gpus(const Query& query) {
    const bool is_by_rank = query.by >= table::By::rank;
    Table result = Query{query.analysis, is_by_rank ? table::By::rank : table::By::node, query.ranks}
                       .grouping(gpu_columns())
                       .finish({{"gpu"}});
    for (const Gpu& gpu : gpus_of(query)) {
        const auto add = [&](Row place, const Gpu& seen) {
            std::ranges::move(gpu_row(seen), std::back_inserter(place));
            result.rows.push_back(std::move(place));
        };
        if (!is_by_rank) add({gpu.node}, gpu);
        for (size_t i = 0; is_by_rank && i < gpu.users.size(); i++)
            add({integer_or_null(gpu.users[i].process->world), integer_or_null(gpu.users[i].process->rank)},
                {gpu.node, gpu.described, gpu.sensors, {gpu.users[i]}});
    }
    if (!is_by_rank) result.columns.front().is_shown = query.run().nodes.size() > 1;
    if (result.rows.empty()) result.note = why_no_gpu_rows(query, "");
    return result;
}

// A value stands for the time since the one before.
Table gpus_over_time(const Query& query) {
    Table result{.columns = {{.name = "node", .is_shown = query.run().nodes.size() > 1},
                             id_column("gpu"),
                             id_column("nvidia_smi"),
                             hidden({"uuid"}),
                             {"from_s", Unit::seconds},
                             {"to_s", Unit::seconds}},
                 .order = {{"from_s"}, {"node"}, {"gpu"}}};
    for (const SensorColumn& each : sensor_columns) result.columns.push_back(fact_column(each.column, each.unit));
    for (const Gpu& gpu : gpus_of(query)) {
        for (const auto* sensors : gpu.sensors) {
            std::optional<Nanoseconds> from;
            for (const auto& change : sensors->history) {
                Row row = {gpu.node,
                           integer(gpu.ordinal()),
                           integer_or_null(gpu.nvidia_smi()),
                           sensors->uuid,
                           seconds(from.value_or(change.from)),
                           seconds(change.to)};
                bool has_value = false;
                for (const SensorColumn& each : sensor_columns) {
                    const double time = change.*each.sensor.time;
                    row.push_back(time > 0 ? sensed_value(each, change.*each.sensor.sum / time) : Value());
                    has_value |= time > 0;
                }
                if (!has_value) continue;
                result.rows.push_back(std::move(row));
                from = change.to;
            }
        }
    }
    if (result.rows.empty()) result.note = why_no_gpu_rows(query, "NVML gave no readings; see the table `losses`.");
    return result;
}

const DeclaredTable gpus_table({.name = "gpus",
                                .description = "Each GPU, the ranks that use it, and its busy and idle time",
                                .make = gpus,
                                .takes_by = true,
                                .on_page = {Page::gpus},
                                .gauges = {"gpu", "busy_s,idle_s,kernel_s,transfer_s,peak_bytes,estimated"}});

const DeclaredTable gpus_over_time_table(
    {.name = "gpus-over-time",
     .description = "Each GPU's use, clock, power and temperature in each interval",
     .make = gpus_over_time,
     .on_page = {.page = Page::gpus, .length = Length::whole}});

}  // namespace parscope::analysis::tables
