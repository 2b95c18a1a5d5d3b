// The tables `regions` and `marks`, and the rule about regions that do not balance.
#include "analysis/regions/regions.hpp"

#include <fmt/format.h>

#include <numeric>

#include "analysis/columns.hpp"
#include "analysis/regions/tables.hpp"
#include "analysis/regions/times.hpp"
#include "analysis/rules.hpp"

namespace parscope::analysis::tables {
namespace {

// In the order of reading: each region before those inside it, and those by their first calls.
std::vector<int64_t> reading_order(const std::vector<Region>& regions) {
    std::vector<int64_t> ids(regions.size());
    int64_t next = 0;
    for (std::vector<uint32_t> open{0}; !open.empty();) {
        const uint32_t number = open.back();
        open.pop_back();
        ids[number] = next++;
        open.insert(open.end(), regions[number].children.rbegin(), regions[number].children.rend());
    }
    return ids;
}

std::vector<int64_t> order_of_first_calls(const std::vector<Region>& regions) {
    std::vector<uint32_t> numbers(regions.size() - 1);
    std::iota(numbers.begin(), numbers.end(), 1);
    std::ranges::stable_sort(numbers, {}, [&](uint32_t number) { return regions[number].first; });
    std::vector<int64_t> places(regions.size());
    for (size_t i = 0; i < numbers.size(); i++) places[numbers[i]] = static_cast<int64_t>(i) + 1;
    return places;
}

std::vector<Column> region_columns() {
    return {hidden(id_column("id")),
            hidden(id_column("parent")),
            hidden(id_column("depth")),
            {"name"},
            hidden({"path"}),
            hidden({"kind"}),
            hidden({"role"}),
            hidden({"link"}),
            hidden({"colour"}),
            hidden(id_column("order")),
            {"file"},
            id_column("line"),
            count_column("calls"),
            time_column("total_s", "estimated"),
            time_column("self_s", "self_estimated"),
            time_column("mpi_s", "estimated"),
            least_column("call_min_s", Unit::seconds),
            {"call_mean_s", Unit::seconds, Combine::sum},
            greatest_column("call_max_s", Unit::seconds),
            {"flops", Unit::number, Combine::sum},
            hidden(least_column("first_s", Unit::seconds)),
            hidden(least_column("since_s", Unit::seconds)),
            flag_column("is_active"),
            hidden(count_column("timed_calls")),
            flag_column("is_thinned"),
            flag_column("estimated"),
            flag_column("self_estimated")};
}

Row metrics_of(const RegionTime& time) {
    const RegionRow& region = *time.region;
    const bool has_extremes = region.before().timed == 0 && region.timed > 0 && time.total;
    return {region.calls,
            seconds_or_null(time.total),
            seconds_or_null(time.self),
            seconds_or_null(time.mpi),
            has_extremes ? Value(seconds(region.least)) : Value(),
            time.total ? Value(seconds(region.lasted > 0 ? *region.lasted : region.time)) : Value(),
            has_extremes ? Value(seconds(region.greatest)) : Value(),
            region.flops.value_or(0),
            seconds_or_null(region.first),
            seconds_or_null(time.since),
            time.since.has_value(),
            region.timed,
            !time.is_timed,
            time.is_total_estimated,
            time.is_self_estimated};
}

// The merged rows hold a sum for the mean.
void finish_metrics(Table& table) {
    const size_t mean = table.position("call_mean_s");
    const size_t timed = table.position("timed_calls");
    for (Row& row : table.rows)
        row[mean] = number_in(row[timed]) > 0 && !table::is_null(row[mean])
                        ? Value(number_in(row[mean]) / number_in(row[timed]))
                        : Value();
    for (const char* name : {"flops", "mpi_s", "is_active"}) {
        const size_t column = table.position(name);
        table.columns[column].is_shown =
            std::ranges::any_of(table.rows, [&](const Row& row) { return number_in(row[column]) != 0; });
    }
    for (const char* name : {"min_s", "mean_s"})
        if (table.has(name)) table.columns[table.position(name)].is_shown = false;
}

std::string regions_note(const Query& query, const Table& table, const Hierarchy& hierarchy) {
    std::vector<std::string> notes;
    if (table.rows.empty())
        notes.emplace_back(
            "The program has no regions. `parscope flags --instrument loops` gives it some with no "
            "change to its source, and `parscope flags` finds parscope.h for annotations.");
    const size_t thinned = table.position("is_thinned");
    if (std::ranges::any_of(table.rows, [&](const Row& row) { return number_in(row[thinned]) != 0; }))
        notes.emplace_back(
            "Tiny, frequent routines and loops were counted exactly, but not all their calls were timed. "
            "Where that leaves no total_s, the time is in the caller's self_s.");
    if (hierarchy.has_guessed_wrong())
        notes.emplace_back("Some of MPE's events are missing on ranks that did not describe them beforehand.");
    for (const std::string& fault : unbalanced_regions(query)) notes.push_back("Warning: " + fault + '.');
    notes.resize(std::min<size_t>(notes.size(), 10));
    return fmt::format("{}", fmt::join(notes, " "));
}

// The innermost. 0 if there is none.
uint32_t region_at(const Process& process, uint32_t thread, Nanoseconds time, const Hierarchy& hierarchy) {
    uint32_t innermost = 0;
    const auto consider = [&](const model::Series& series) {
        if (series.thread == thread) innermost = std::max(innermost, hierarchy.number_of(series));
    };
    if (process.threads.contains(thread))
        model::for_each_span(process, process.threads.at(thread), {time, time},
                             [&](const model::Series& series, const format::Span&) { consider(series); });
    for (const RegionRow& region : process.metrics<schema::Region>())
        if (region.is_current && region.since.value_or(model::never) <= time) consider(region);
    return innermost;
}

}  // namespace

Table regions(const Query& query) {
    const Hierarchy hierarchy(query.run());
    const std::vector<int64_t> ids = reading_order(hierarchy.regions);
    const std::vector<int64_t> places = order_of_first_calls(hierarchy.regions);
    table::Grouping grouping = query.grouping(region_columns(), "total_s");
    for (const Process* process : query.processes()) {
        for (const RegionTime& time : region_times(*process, hierarchy)) {
            if (hierarchy.is_guessed_wrong(*time.region)) continue;
            const uint32_t own = hierarchy.number_of(*time.region);
            const Region& region = hierarchy.regions[own];
            const std::string role = hierarchy.property(region.name, "role");
            const std::string colour = hierarchy.property(region.name, "colour");
            Row row{ids[own],
                    region.parent == 0 ? Value() : ids[region.parent],
                    region.depth,
                    region.name,
                    region.path,
                    region.kind,
                    role.empty() ? "application" : role,
                    text_or_null(hierarchy.property(region.name, "link")),
                    text_or_null(colour.empty() ? region.colour : colour),
                    places[own],
                    text_or_null(region.place.file),
                    line_or_null(region.place.line)};
            std::ranges::move(metrics_of(time), std::back_inserter(row));
            grouping.add(query.where(*process, time.region->thread), std::move(row));
        }
    }
    Table result = grouping.finish({{"id"}});
    finish_metrics(result);
    result.weight = "total_s";
    result.indented = "name";
    result.note = regions_note(query, result, hierarchy);
    return result;
}

Table regions_without_mpi_ends(const Query& query) {
    Table result = regions(query);
    const Run& run = query.run();
    if (result.rows.empty() || !run.coverage.has_mpi_span) return result;
    const Hierarchy hierarchy(run);
    const std::vector<int64_t> ids = reading_order(hierarchy.regions);
    std::map<int64_t, double> inside;
    // The ranks that run one program start and end MPI in the same regions.
    std::map<std::tuple<std::string, SiteId, uint32_t>, uint32_t> holders;
    for (const Process* process : query.processes()) {
        const std::optional<format::Mpi>& mpi = process->facts.mpi;
        for (const model::Counter& counter : process->counters) {
            if (!mpi || counter.cell.what != schema::Counted::calls || is_mpi_time(run, counter)) continue;
            const Nanoseconds middle = run.code.sites[counter.cell.site].role == schema::Role::start_up
                                           ? mpi->init_returned_ns - counter.time / 2
                                           : mpi->finalize_entered_ns + counter.time / 2;
            const auto [holder, is_new] =
                holders.try_emplace({process->facts.name, counter.cell.site, counter.cell.thread});
            if (is_new) holder->second = region_at(*process, counter.cell.thread, middle, hierarchy);
            inside[ids[holder->second]] += seconds(counter.time);
        }
    }
    const size_t self = result.position("self_s");
    for (const size_t id = result.position("id"); Row & row : result.rows)
        if (!table::is_null(row[self]))
            row[self] = std::max(number_in(row[self]) - inside[std::get<int64_t>(row[id])], 0.0);
    return result;
}

Table marks(const Query& query) {
    const Hierarchy hierarchy(query.run());
    Table result{.columns = {time_column("time_s"),
                             world_column(query.run()),
                             id_column("rank"),
                             hidden(id_column("thread")),
                             {"text"}},
                 .order = {{"time_s"}, {"rank"}}};
    int64_t missing = 0;
    for (const Process* process : query.processes()) {
        if (process->metrics<schema::Mark>().empty()) continue;
        for (const auto& mark : process->metrics<schema::Mark>()) missing += mark.count;
        for (const auto& [number, thread] : process->threads) {
            const auto add = [&, thread_number = number](const model::Series& series, const format::Span& span) {
                const auto* mark = series.as<schema::Mark>();
                if (mark == nullptr) return;
                missing--;
                result.rows.push_back({seconds(span.end), integer_or_null(process->world),
                                       integer_or_null(process->rank), integer(thread_number),
                                       hierarchy.described(mark->text)});
            };
            model::for_each_span(*process, thread, process->segment->range, add);
        }
    }
    if (result.rows.empty()) result.note = "The program set no marks. `parscope_mark` sets one.";
    if (missing > 0 && query.analysis.overview.status != Status::running)
        result.note = fmt::format("{} came too fast or were too many for the log; --trace keeps all.",
                                  table::counted(missing, "more mark"));
    return result;
}

}  // namespace parscope::analysis::tables

namespace parscope::analysis::rules {

Findings unbalanced(const Evidence& evidence) {
    constexpr size_t max_named = 3;
    std::vector<std::string> faults = unbalanced_regions(evidence.query);
    if (faults.empty()) return {};
    const size_t more = faults.size() - std::min(faults.size(), max_named);
    faults.resize(faults.size() - more);
    return {{"Regions' begins and ends do not match",
             fmt::format("{}{}.", fmt::join(faults, "; "), more == 0 ? "" : fmt::format("; and {} more", more)),
             "End each region exactly once on every path through the code, or the regions' times will mislead.",
             std::nullopt, true}};
}

constexpr table::TableMeaning about_regions{
    .rows =
        "A row for each region on each path that leads to it, in the order of their first calls, under their parents. "
        "Regions come from annotations, from `parscope flags --instrument`, and from libraries such as Kokkos and "
        "PETSc. Counts are exact. A region that begins inside itself stays one row, in which every call is counted and "
        "the time only once. An open region has its time so far.",
    .columns =
        {{"id", "id", "The row's number in the hierarchy."},
         {"parent", "id", "The `id` of the region around it. It is null at the top."},
         {"depth", "id", "How many regions are around it."},
         {"name", "text",
          "Its name. A loop is named by its file and line. `(other regions)` holds those beyond a process's limits."},
         {"path", "text", "The names from the top of the hierarchy down to it. `--region` takes that."},
         {"kind", "text", "`region` for an annotation, and `routine` or `loop` for instrumented code."},
         {"role", "text",
          "`application`, `library`, `callback` or `internal`, as `parscope_kind` set it. PETSc's own events have "
          "`library`."},
         {"link", "text", "The address of its documentation, from `parscope_link`."},
         {"colour", "text", "Its colour, if the program gave it one."},
         {"order", "id", "The place of its first call among those of all regions, from 1."},
         {"file", "text",
          "The source file in which it lies, or in which it first began. It is null without debug information."},
         meanings::line,
         {"calls", "count", "How often it began. For a loop these are its entries, also those with no iteration."},
         {"timed_calls", "count",
          "The calls that were timed and have ended. Of a recursion that is the outermost, except in Python."},
         {"total_s", "seconds",
          "Its inclusive time, with the regions inside it. It is null if its calls are too brief to tell from the "
          "timer's overhead, and the time is then in its parent's `self_s`."},
         {"self_s", "seconds", "Its exclusive time, without those regions."},
         {"mpi_s", "seconds", "The part of `total_s` in MPI calls, other than those that start and end MPI."},
         {"call_min_s", "seconds", "The shortest timed call. It is null if some came before `--from`."},
         {"call_mean_s", "seconds", "The mean of the timed calls."},
         {"call_max_s", "seconds", "The longest timed call. It is null if some came before `--from`."},
         {"flops", "FLOP", "The operations that `parscope_add_flops` added in the region itself."},
         meanings::first_s,
         {"is_active", "flag", "It is open, or was when the job was killed."},
         {"since_s", "seconds", "Since when it has been open. It is null if it is not."},
         {"is_thinned", "flag", "Its calls were tiny and frequent, so some were only counted and not timed."},
         {"estimated", "flag", "`total_s` and `mpi_s` are estimated from the timed calls."},
         {"self_estimated", "flag", "`self_s` is an estimate."}},
    .spread = "total_s"};

constexpr table::TableMeaning about_marks{
    .rows =
        "A row for each instant that the program marked, by `parscope_mark` or another tool's interface. Marks that "
        "come too fast for the log are left out, unless the run was made with `--trace`.",
    .columns = {meanings::world,
                meanings::rank,
                meanings::thread,
                {"time_s", "seconds", "When it was set."},
                {"text", "text", "The mark's text."}}};

const DeclaredTable regions_table(
    {.name = "regions",
     .description = "Annotated regions, and instrumented routines and loops, as a hierarchy",
     .about = about_regions,
     .make = tables::regions,
     .takes_by = true,
     .on_page = {.page = Page::calls, .load = Load::live, .length = Length::whole},
     .gauges = {"path", "total_s,self_s,calls,flops,estimated", Gauges::top_rows},
     .probe = schema::Probe::regions});

const DeclaredTable marks_table({.name = "marks",
                                 .description = "The instant marks that the program has set",
                                 .about = about_marks,
                                 .make = tables::marks,
                                 .on_page = {.page = Page::calls, .load = Load::live},
                                 .probe = schema::Probe::regions});

const DeclaredRule unbalanced_rule({"unbalanced", unbalanced, "regions", "the regions", 280});

}  // namespace parscope::analysis::rules
