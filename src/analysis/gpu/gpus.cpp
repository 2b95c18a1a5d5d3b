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
    if (result.rows.empty()) result.note = why_no_gpu_rows(query, "NVML gave no sensor data; see the table `losses`.");
    return result;
}

constexpr table::ColumnMeaning gpu_card[] = {
    {"gpu", "id",
     "CUDA's number, which follows `CUDA_VISIBLE_DEVICES` and `CUDA_DEVICE_ORDER`. Ranks that each see one GPU all "
     "call it 0."},
    {"nvidia_smi", "id", "The number that `nvidia-smi` and NVML give it, found by its PCI address."},
    {"uuid", "text", "Its UUID."},
    {"use_share", "share",
     "Its utilisation, by NVML. Like the other sensors, that is a mean, of the whole card with any other jobs on it. "
     "They are read five times a second at first, and later every few seconds. It is null for a MIG instance."},
    {"clock_mhz", "MHz", "The clock of its multiprocessors."},
    {"memory_clock_mhz", "MHz", "The clock of its memory."},
    {"power_w", "watts", "The power that it draws."},
    {"temperature_c", "°C", "Its temperature."},
    {"used_bytes", "bytes", "The device memory in use. It is null for a MIG instance."}};

constexpr table::TableMeaning about_gpus{
    .rows = "A row for each GPU or MIG instance that a rank can see. `--by rank` gives each rank's view.",
    .columns = {meanings::node,
                {"model", "text", "Its model."},
                {"capability", "text", "Its compute capability."},
                {"memory_bytes", "bytes", "The size of its memory."},
                {"multiprocessors", "count", "Its streaming multiprocessors."},
                {"pci", "text", "Its PCI address."},
                {"ranks", "text", "The ranks that use it."},
                {"busy_s", "seconds",
                 "The time in which any of the job's kernels, copies or memsets ran on it. Overlaps count once."},
                {"idle_s", "seconds",
                 "The rest of the time from the first context to the end of the process. It is null if no context was "
                 "opened."},
                {"busy_share", "share", "`busy_s` ÷ (`busy_s` + `idle_s`)."},
                {"kernels", "count", "The kernels that ran on it."},
                {"kernel_s", "seconds", "Their time on the device."},
                {"transfer_s", "seconds", "The time of its copies."},
                {"live_bytes", "bytes", "The device memory that the job has allocated and not freed."},
                {"peak_bytes", "bytes", "The peak of that."},
                {"most_clock_mhz", "MHz", "The highest clock of its multiprocessors."},
                {"power_limit_w", "watts", "Its limit on power."},
                {"estimated", "flag",
                 "The busy and idle times are estimates. Processes share the GPU, so a kernel's time includes the "
                 "others' turns, or records are missing or still to come."}},
    .shared = gpu_card};

constexpr table::TableMeaning about_gpus_over_time{
    .rows = "A row for each GPU and interval, with the readings of its sensors.",
    .columns = {meanings::node, meanings::from_s, meanings::to_s},
    .shared = gpu_card};

const DeclaredTable gpus_table({.name = "gpus",
                                .description = "Each GPU, the ranks that use it, and its busy and idle time",
                                .about = about_gpus,
                                .make = gpus,
                                .takes_by = true,
                                .on_page = {Page::gpus},
                                .gauges = {"gpu", "busy_s,idle_s,kernel_s,transfer_s,peak_bytes,estimated"}});

const DeclaredTable gpus_over_time_table(
    {.name = "gpus-over-time",
     .description = "Each GPU's use, clock, power and temperature in each interval",
     .about = about_gpus_over_time,
     .make = gpus_over_time,
     .on_page = {.page = Page::gpus, .length = Length::whole}});

}  // namespace parscope::analysis::tables
