// The tables `math`, `math-tasks` and `math-sizes`.
#include <cmath>

#include "analysis/code/blas.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"
#include "schema/code.hpp"
#include "schema/regions.hpp"

namespace parscope::analysis::tables {
namespace {

enum class Keyed { by_function, by_task, by_size };

// The calls of a library's function, or of a region that has added operations, as if it were one.
struct Rated : schema::Math::Labels<std::string>, model::Metrics<schema::Math> {
    const model::Series* series = nullptr;
    bool is_region = false;
    bool is_latest = false;  // of its thread and row, it had the latest call with operations

    Row key(Keyed keyed) const {
        const char* where = device == "gpu" ? "gpu" : "cpu";
        const auto bound = [](int64_t size) { return size > 0 ? size : Value(); };
        if (keyed == Keyed::by_task) return {task, where};
        if (keyed == Keyed::by_function) return {function, task, where};
        return {function, task, where, bound(up_to_m), bound(up_to_n), bound(up_to_k)};
    }
};

Rated as_rated(const model::Row<schema::Region>& region) {
    return {{.function = region.name, .task = region.name},
            {.calls = region.calls,
             .time = region.flops_time.value_or(0),
             .flops = *region.flops,
             .latest_flops = region.latest_flops.value_or(0),
             .latest_time = region.latest_time.value_or(0),
             .since = region.since,
             .first = region.first},
            &region,
            true};
}

std::vector<Rated> rated_calls(const Process& process, Keyed keyed) {
    std::vector<Rated> all;
    for (const auto& series : process.series) {
        const auto* calls = series->as<schema::Math>();
        const auto* region = series->as<schema::Region>();
        if (calls != nullptr && (calls->calls > 0 || (calls->is_current && calls->since)))
            all.push_back({*calls, *calls, calls});
        if (region != nullptr && region->flops > 0 && keyed != Keyed::by_size) all.push_back(as_rated(*region));
    }
    std::map<std::pair<std::optional<uint32_t>, Row>, Rated*> latest;
    for (Rated& rated : all) {
        if (rated.latest_flops <= 0) continue;
        rated.is_latest = rated.is_region;
        if (rated.is_region) continue;
        Rated*& kept = latest[{rated.series->thread, rated.key(keyed)}];
        if (kept == nullptr || rated.latest > kept->latest) kept = &rated;
    }
    for (const auto& [key, rated] : latest) rated->is_latest = true;
    return all;
}

Column sum_column(std::string name) { return {std::move(name), Unit::number, Combine::sum}; }

std::vector<Column> math_columns(Keyed keyed) {
    std::vector<Column> columns{{"function"}, {"task"}, hidden({"device"})};
    if (keyed == Keyed::by_task) columns = {{"task"}, hidden({"device"})};
    if (keyed == Keyed::by_size)
        columns = {{"function"},
                   hidden({"task"}),
                   hidden({"device"}),
                   hidden({"up_to_m", Unit::count}),
                   hidden({"up_to_n", Unit::count}),
                   hidden({"up_to_k", Unit::count}),
                   sum_column("m"),
                   sum_column("n"),
                   sum_column("k")};
    columns.insert(columns.end(),
                   {count_column("calls"),
                    {"flops", Unit::number, Combine::sum, "flops_estimated"},
                    time_column("time_s", "time_estimated"),
                    {"gflops", Unit::number, Combine::latest, "estimated"},
                    {"latest_gflops", Unit::number, Combine::latest, "estimated", keyed != Keyed::by_size},
                    hidden(least_column("first_s", Unit::seconds)),
                    flag_column("is_active"),
                    flag_column("estimated"),
                    flag_column("flops_estimated"),
                    flag_column("time_estimated"),
                    sum_column("rated_s"),
                    sum_column("latest_flops"),
                    sum_column("latest_s")});
    return columns;
}

Row math_row(const Process& process, const Rated& rated, Keyed keyed) {
    const bool is_known = rated.operations != "unknown";
    const bool is_active = rated.series->is_current && rated.since && process.facts.ended_ns > process.life().to;
    const bool is_typical = rated.operations == "typical";
    const bool has_untimed = rated.is_estimated.value_or(false);
    Row row = rated.key(keyed);
    if (keyed == Keyed::by_size) row.insert(row.end(), {rated.m, rated.n, rated.k});
    row.insert(row.end(), {rated.calls, is_known ? rated.flops : Value(), seconds(rated.time), null, null,
                           seconds_or_null(rated.first), is_active, is_typical || has_untimed, is_typical, has_untimed,
                           is_known ? seconds(rated.time) : 0, rated.is_latest ? rated.latest_flops : 0,
                           rated.is_latest ? seconds(rated.latest_time) : 0});
    return row;
}

Value gflops(const Value& flops, const Value& time) {
    return number_in(flops) > 0 && number_in(time) > 0 ? Value(number_in(flops) / number_in(time) / 1e9) : Value();
}

void explain(Table& result) {
    if (result.rows.empty()) {
        result.note =
            "No call of BLAS, LAPACK, FFTW or cuBLAS was seen. They must be shared libraries. A program's own "
            "operations are "
            "counted by parscope_add_flops.";
        return;
    }
    Column& device = result.columns[result.position("device")];
    device.is_shown = std::ranges::any_of(
        result.rows, [&](const Row& row) { return table::text_in(row[result.position("device")]) == "gpu"; });
    result.columns[result.position("gflops")].note =
        std::string("Rates are per calling thread: operations divided by the time in the calls.") +
        (device.is_shown ? " On a GPU, the time is that of the calls' kernels." : "");
    if (result.has("m"))
        result.columns[result.position("m")].note =
            "Calls are grouped by m, n and k, each rounded up to a power of two, and a row shows its group's means. "
            "For an FFT, n is the points of a transform and k the number of transforms.";
}

Table math_by(const Query& query, Keyed keyed) {
    table::Grouping grouping = query.grouping(math_columns(keyed));
    for (const Process* process : query.processes())
        for (const Rated& rated : rated_calls(*process, keyed))
            grouping.add(query.where(*process, rated.series->thread), math_row(*process, rated, keyed));
    Table result = grouping.finish({{"time_s", true}});
    const size_t kept = result.position("rated_s");
    for (Row& row : result.rows) {
        const auto at = [&](const char* column) -> Value& { return row[result.position(column)]; };
        at("gflops") = gflops(at("flops"), at("rated_s"));
        at("latest_gflops") = gflops(at("latest_flops"), at("latest_s"));
        for (const auto& [mean, bound] : {std::pair("m", "up_to_m"), {"n", "up_to_n"}, {"k", "up_to_k"}}) {
            if (keyed != Keyed::by_size) break;
            const double calls = number_in(at("calls"));
            at(mean) = table::is_null(at(bound)) || calls == 0 ? Value() : number_in(at(mean)) / calls;
        }
        row.resize(kept);
    }
    result.columns.resize(kept);
    explain(result);
    return result;
}

}  // namespace

Table math(const Query& query) {
    Table result = math_by(query, Keyed::by_function);
    const std::optional<double> peak = peak_gflops(query);
    const Column column{.name = "peak_gflops",
                        .unit = Unit::number,
                        .combine = Combine::latest,
                        .is_shown = peak.has_value(),
                        .note = "The peak is one core's, at its nominal clock, if it has two vector units."};
    result.derive(column, [&](const Row& row) {
        const auto text = [&](const char* name) { return table::text_in(row[result.position(name)]); };
        const std::optional<BlasRoutine> routine = blas_routine(text("function"));
        return peak && routine && routine->level == 3 && text("device") == "cpu"
                   ? Value(std::round(*peak * (routine->is_single ? 2 : 1)))
                   : Value();
    });
    return result;
}

Table math_tasks(const Query& query) { return math_by(query, Keyed::by_task); }
Table math_sizes(const Query& query) { return math_by(query, Keyed::by_size); }

constexpr table::ColumnMeaning math_rates[] = {
    {"task", "text",
     "The kind of work: `matrix multiply`, `triangular solve`, `factorisation`, `FFT` or `other`, or the name of a "
     "region that has used `parscope_add_flops`."},
    {"device", "text", "`cpu`, or `gpu` for cuBLAS."},
    {"calls", "count", "The calls that have returned. One inside another counted call is a part of that one."},
    {"flops", "FLOP",
     "Their floating-point operations. These are nominal: the leading terms of the textbook's count, whatever the "
     "library does. It is null where they are unknown, as for a plan from FFTW's MPI interface."},
    {"time_s", "seconds", "The time in those calls. On a GPU it is that of their kernels."},
    {"gflops", "GFLOP/s",
     "`flops` ÷ `time_s`: the rate of one caller, with any threads of the library's own. It is null without "
     "operations."},
    {"latest_gflops", "GFLOP/s", "The same for each thread's latest timed call that had operations."},
    meanings::first_s,
    {"is_active", "flag", "A call is in progress, or was when the job was killed."},
    {"flops_estimated", "flag", "The operations depend on iterations, and are those of a typical matrix."},
    {"time_estimated", "flag", "The calls were tiny and frequent, and only some of them were timed."},
    {"estimated", "flag", "Either of those holds, so the rates are estimates."}};

constexpr table::TableMeaning about_math{.rows =
                                             "A row for each function of BLAS, LAPACK, FFTW or cuBLAS that was called, "
                                             "and for each region that has used `parscope_add_flops`.",
                                         .columns = {{"function", "text", "The library's function, or the region."},
                                                     {"peak_gflops", "GFLOP/s",
                                                      "For BLAS of level 3 on a CPU: one core's peak at its nominal "
                                                      "clock, if it has two vector units. It is null otherwise."}},
                                         .shared = math_rates};

constexpr table::TableMeaning about_math_tasks{
    .rows = "A row for each task and device, over all the functions that do it.", .shared = math_rates};

constexpr table::TableMeaning about_math_sizes{
    .rows =
        "A row for each library function and size of problem. Calls share a row if `m`, `n` and `k` each round up to "
        "the same power of two. A process keeps 3,072 combinations of thread, function and size apart, and further "
        "sizes are null.",
    .columns = {{"function", "text", "The library's function."},
                {"m", "number", "The mean of the calls' dimension m. It is null for a function that has none."},
                {"n", "number", "The mean of n. For an FFT it is the points of one transform."},
                {"k", "number", "The mean of k. For an FFT it is the number of transforms."},
                {"up_to_m", "count", "The power of two that m rounds up to."},
                {"up_to_n", "count", "The same for n."},
                {"up_to_k", "count", "The same for k."}},
    .shared = math_rates};

const DeclaredTable math_table(
    {.name = "math",
     .description = "Operations, time and GFLOP/s of BLAS, LAPACK, FFTW and cuBLAS functions",
     .about = about_math,
     .make = math,
     .takes_by = true,
     .on_page = {.page = Page::performance, .load = Load::live, .length = Length::whole},
     .probe = schema::Probe::math});

const DeclaredTable math_tasks_table({.name = "math-tasks",
                                      .description = "Operations, time and GFLOP/s by task, such as matrix multiply",
                                      .about = about_math_tasks,
                                      .make = math_tasks,
                                      .takes_by = true,
                                      .on_page = {.page = Page::performance, .load = Load::live, .totals = "flops"},
                                      .gauges = {"task,device", "time_s,calls,flops,estimated"},
                                      .probe = schema::Probe::math});

const DeclaredTable math_sizes_table({.name = "math-sizes",
                                      .description = "Operations, time and GFLOP/s by the size of the problem",
                                      .about = about_math_sizes,
                                      .make = math_sizes,
                                      .takes_by = true,
                                      .on_page = {Page::performance},
                                      .probe = schema::Probe::math});

}  // namespace parscope::analysis::tables
