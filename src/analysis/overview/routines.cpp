// The tables `routines` and `tasks`, which put regions, library calls and kernels together by their names.
#include <set>

#include "analysis/columns.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/table/totals.hpp"

namespace parscope::analysis::tables {
namespace {

table::Rows unsplit_rows(const char* name, const Query& query) {
    return table::Rows(table_kind(name)({.analysis = query.analysis, .ranks = query.ranks}));
}

// A region that lies in an instrumented routine of its own name, or around one, marks calls that the routine counts.
std::vector<bool> regions_marking_routines(const table::Rows& regions) {
    std::vector<bool> marks(regions.size());
    std::vector<size_t> outer;
    for (size_t i = 0; i < regions.size(); i++) {
        outer.resize(static_cast<size_t>(regions.number("depth", i)));
        for (const size_t around : outer)
            if (regions.at("name", around) == regions.at("name", i) &&
                regions.at("kind", around) != regions.at("kind", i))
                marks[regions.text("kind", i) == "region" ? i : around] = true;
        outer.push_back(i);
    }
    return marks;
}

Table routines(const Query& query) {
    // The earliest time is the greatest of the negatives.
    table::Grouping grouping({{"role"},
                              {"name"},
                              count_column("calls"),
                              time_column("time_s", "estimated"),
                              greatest_column("first_s", Unit::seconds),
                              hidden(prose_column("link")),
                              prose_column("file"),
                              {"line", Unit::id, Combine::latest},
                              flag_column("is_active"),
                              flag_column("estimated")},
                             {}, {});
    const auto add = [&](const table::Rows& rows, size_t i, const Value& role, const Value& name, const Value& time,
                         bool has_own_calls = true) {
        const auto at = [&](const char* column) { return rows.has_column(column) ? rows.at(column, i) : Value(); };
        const Value is_estimated = at(rows.has_column("time_estimated") ? "time_estimated" : "estimated");
        grouping.add({}, {role, name, has_own_calls ? at("calls") : Value(), time,
                          rows.has("first_s", i) ? -rows.number("first_s", i) : Value(), at("link"), at("file"),
                          at("line"), at("is_active") == Value(true), is_estimated == Value(true)});
    };
    const table::Rows regions = unsplit_rows("regions", query);
    const std::vector<bool> marks_routine = regions_marking_routines(regions);
    std::set<Value> region_names;
    std::vector<Value> outer;
    for (size_t i = 0; i < regions.size(); i++) {
        const Value& name = regions.at("name", i);
        outer.resize(static_cast<size_t>(regions.number("depth", i)));
        // A routine's time inside itself is part of its outermost call already.
        add(regions, i, regions.at("role", i), name,
            std::ranges::count(outer, name) != 0 ? Value() : regions.at("total_s", i), !marks_routine[i]);
        outer.push_back(name);
        region_names.insert(name);
    }
    const table::Rows math = unsplit_rows("math", query);
    for (size_t i = 0; i < math.size(); i++)
        if (!region_names.contains(math.at("function", i)))
            add(math, i, "library", math.at("function", i), math.at("time_s", i));
    const table::Rows kernels = unsplit_rows("kernels", query);
    for (size_t i = 0; i < kernels.size(); i++) add(kernels, i, "gpu", kernels.at("name", i), kernels.at("time_s", i));
    Table result = grouping.finish({{"first_s"}});
    for (const size_t first = result.position("first_s"); Row & row : result.rows)
        if (!table::is_null(row[first])) row[first] = -number_in(row[first]);
    if (result.rows.empty()) result.note = "No region, library call or kernel was timed.";
    return result;
}

struct TaskTime {
    Value kind, name;
    double time = 0;
    Value colour;
    bool is_estimated = false;
};

std::vector<TaskTime> tasks_by_region(const Query& query, const table::Rows& regions) {
    constexpr size_t max_named = 8;
    Table by_name = table::totals(regions.table(), {"name", "colour", "self_s", "self_estimated"});
    by_name.order = {{"self_s", true}};
    const table::Rows named(std::move(by_name));
    std::vector<TaskTime> all;
    TaskTime others{"other_regions", "other regions"};
    for (size_t i = 0; i < named.size(); i++) {
        TaskTime& task = i < max_named
                             ? all.emplace_back(TaskTime{"region", named.at("name", i), 0, named.at("colour", i)})
                             : others;
        task.time += named.number("self_s", i);
        task.is_estimated |= named.number("self_estimated", i) != 0;
    }
    all.push_back(others);
    all.push_back({"outside_regions", "outside regions", ranks_time(query) - named.sum("self_s")});
    return all;
}

std::vector<TaskTime> tasks_by_library(const Query& query) {
    std::vector<TaskTime> all;
    double in_libraries = 0;
    const table::Rows math = unsplit_rows("math-tasks", query);
    for (size_t i = 0; i < math.size(); i++)
        if (math.text("device", i) != "gpu")
            in_libraries += all.emplace_back(TaskTime{"math",
                                                      math.at("task", i),
                                                      math.number("time_s", i),
                                                      {},
                                                      math.number("time_estimated", i) != 0})
                                .time;
    const table::Rows parts = unsplit_rows("breakdown", query);
    for (size_t i = 0; i < parts.size(); i++) {
        TaskTime part{
            parts.at("kind", i), parts.at("name", i), parts.number("time_s", i), {}, parts.number("estimated", i) != 0};
        if (i == TimeKind::compute && in_libraries > 0) {
            part.name = "other compute";
            part.time -= in_libraries;
        }
        if (parts.number("is_notable", i) != 0) all.push_back(part);
    }
    return all;
}

// A library's own regions, such as PETSc's events, may cover little of a program that only sometimes calls it.
bool has_telling_regions(const Query& query, const table::Rows& regions) {
    for (size_t i = 0; i < regions.size(); i++)
        if (regions.text("role", i) != "library") return true;
    return regions.size() != 0 && regions.sum("self_s") > ranks_time(query) / 2;
}

// By the regions' own time, where there are regions, and else by what needs no annotation.
Table tasks(const Query& query) {
    constexpr double min_share = 0.0005;
    const table::Rows regions = unsplit_rows("regions", query);
    const std::vector<TaskTime> all =
        has_telling_regions(query, regions) ? tasks_by_region(query, regions) : tasks_by_library(query);
    double sum = 0;
    for (const TaskTime& task : all) sum += std::max(task.time, 0.0);
    Table result{.columns = {hidden({"kind"}),
                             {"name"},
                             time_column("time_s", "estimated"),
                             {"share", Unit::share, Combine::sum, "estimated"},
                             hidden({"colour"}),
                             flag_column("estimated")}};
    for (const TaskTime& task : all)
        if (task.time > min_share * sum)
            result.rows.push_back({task.kind, task.name, task.time, task.time / sum, task.colour, task.is_estimated});
    return result;
}

constexpr table::TableMeaning about_routines{
    .rows = "A row for each name of a region, a library function or a GPU's kernel, in the order of their first calls.",
    .columns = {{"role", "text",
                 "A region's own role, `library` for a function of BLAS, LAPACK or FFTW, or `gpu` for a kernel."},
                {"name", "text", "The region, function or kernel."},
                {"calls", "count", "How often it was called."},
                {"time_s", "seconds", "Its inclusive time, with what it calls. A routine inside itself counts once."},
                meanings::first_s,
                {"link", "text", "The address of its documentation, if the program gave one."},
                meanings::file,
                meanings::line,
                {"is_active", "flag", "A call is in progress, or was when the job was killed."},
                {"estimated", "flag", "`time_s` is an estimate, because only some of the calls were timed."}}};

constexpr table::TableMeaning about_tasks{
    .rows =
        "The ranks' time, divided by the regions' own time. A run without regions gets the kinds of the table "
        "`breakdown`, with each library task taken out of `compute`. Rows under 0.05% are left out.",
    .columns = {{"kind", "text",
                 "What the row holds.\n"
                 "`region`: one of the eight longest regions.\n"
                 "`other_regions`: all the others.\n"
                 "`outside_regions`: the time in no region.\n"
                 "`math`: a library task, such as matrix multiply.\n"
                 "Any other value is a kind of the table `breakdown`."},
                {"name", "text", "The region's or the task's name."},
                {"time_s", "seconds", "Its own time, without the regions inside it."},
                {"share", "share", "Its share of the sum of all rows."},
                {"colour", "text", "The colour that the program gave the region, if any."},
                {"estimated", "flag", "The time is an estimate."}}};

const DeclaredTable routines_table(
    {.name = "routines",
     .description = "Regions, library calls and kernels by name, in the order of first call",
     .about = about_routines,
     .make = routines,
     .on_page = {.page = Page::calls, .load = Load::live, .length = Length::whole}});

const DeclaredTable tasks_table({.name = "tasks",
                                 .description = "The ranks' time by region, or else by library task",
                                 .about = about_tasks,
                                 .make = tasks,
                                 .basis = Basis::waiting,
                                 .on_page = {Page::performance}});

}  // namespace
}  // namespace parscope::analysis::tables
