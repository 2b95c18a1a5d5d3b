// The tables `functions`, `lines`, `modules` and `callgraph`. What a sample's stack holds twice counts once.
#include <utility>

#include "analysis/code/names.hpp"
#include "analysis/code/sampled.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/imported.hpp"

namespace parscope::analysis::tables {
namespace {

struct Amounts {
    int64_t self = 0;
    int64_t total = 0;
    int64_t self_samples = 0;
    int64_t total_samples = 0;
    PathId last_path = 0;
};

// `key_of(step)` says which row a step of a path belongs to.
template <class KeyOf>
auto tally(const Profile& profile, const std::map<PathId, PathWeight>& paths, KeyOf key_of) {
    std::map<decltype(key_of(PathStep())), Amounts> rows;
    for (const auto& [path, sampled] : paths) {
        for (PathId step = path; step != 0; step = profile.paths[step].parent) {
            Amounts& row = rows[key_of(profile.paths[step])];
            row.self += step == path ? sampled.weight : 0;
            row.self_samples += step == path ? sampled.samples : 0;
            if (std::exchange(row.last_path, path) == path) continue;
            row.total += sampled.weight;
            row.total_samples += sampled.samples;
        }
    }
    return rows;
}

template <class Visit>
void for_each_arc(const Query& query, const Visit& visit) {
    if (!has_series<schema::Arc>(query.run())) return;
    for (const Process* process : query.processes())
        for (const auto& [number, thread] : process->threads)
            for (const auto& [arc, calls] : call_counts(query.run(), *process, number))
                visit(query.where(*process, number), arc.first, arc.second, calls);
}

Table by_place(const Query& query, bool by_line) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    const Names& names = query.analysis.names();
    SampledTable result(query,
                        {{"function"},
                         {"module"},
                         {"file"},
                         id_column("line"),
                         {"label"},
                         hidden({.name = "within", .is_searched = false})},
                        {"self", "total"}, !by_line && has_series<schema::Arc>(query.run()));
    std::unordered_map<FunctionId, std::pair<Value, Value>> described;  // label and caller
    const auto total = [&](int64_t weight) {
        return query.run().coverage.callers == schema::Callers::unknown ? std::nullopt : std::optional(weight);
    };
    const auto keys_of = [&](const model::Place& key) {
        const model::Function& function = code.functions[key.function];
        const model::Place& place = by_line ? key : profile.definitions[key.function];
        const auto [words, is_new] = described.try_emplace(key.function);
        if (is_new)
            words->second = {label_or_null(query, key.function),
                             name_if_any(code, names.within(key.function).function)};
        return Row{function.name,
                   text_or_null(code.module_name(function.binary)),
                   text_or_null(code.files[place.file]),
                   line_or_null(place.line),
                   words->second.first,
                   words->second.second};
    };
    result.for_each_thread([&](const table::Where& where, const auto& paths) {
        const auto key_of = [&](const PathStep& step) {
            return by_line ? step.place : model::Place{step.place.function};
        };
        for (const auto& [key, row] : tally(profile, paths, key_of))
            result.add(where, keys_of(key), {row.self, total(row.total)}, row.self_samples);
    });
    // As in gprof, a function's calls of itself are left out.
    if (!by_line)
        for_each_arc(query, [&](const table::Where& where, FunctionId caller, FunctionId callee, int64_t calls) {
            if (caller != callee) result.add(where, keys_of({callee}), {0, total(0)}, 0, calls);
            if (caller != 0) result.add(where, keys_of({caller}), {0, total(0)}, 0);
        });
    return result.finish();
}

// Nameless functions that have one label are one row.
Table outside_mpi(const Query& query, std::string (Names::*label)(FunctionId, FunctionId) const) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    const Names& names = query.analysis.names();
    SampledTable result(query, {{"function"}, {"module"}, flag_column("is_nameless")}, {"self"});
    result.for_each_thread([&](const table::Where& where, const auto& paths) {
        std::map<std::pair<FunctionId, FunctionId>, PathWeight> rows;  // by function and named caller
        for (const auto& [path, sampled] : paths) {
            const FunctionId function = profile.paths[path].place.function;
            PathWeight& row = rows[{function, is_nameless(code, function) ? names.within_at(path) : FunctionId()}];
            row.weight += sampled.weight;
            row.samples += sampled.samples;
        }
        for (const auto& [key, row] : rows) {
            const auto& [name, binary] = code.functions[key.first];
            if (key.first == code.measuring || (query.run().has_mpi && binary == 0 && name.starts_with("MPI")))
                continue;
            const std::string words = (names.*label)(key.first, key.second);
            result.add(where, {words, text_or_null(code.module_name(binary)), words != name}, {row.weight},
                       row.samples);
        }
    });
    return result.finish();
}

Table modules(const Query& query) {
    const model::Code& code = query.run().code;
    SampledTable result(query, {{"module"}}, {"self", "total"});
    const bool has_totals = query.run().coverage.callers != schema::Callers::unknown;
    // Two nodes may have two files of one name, which must count once on a stack as any other module does.
    std::map<std::string, uint32_t> by_name;
    std::vector<uint32_t> first_of_name;
    for (uint32_t binary = 0; binary < code.binaries.size(); binary++)
        first_of_name.push_back(by_name.try_emplace(code.module_name(binary), binary).first->second);
    result.for_each_thread([&](const table::Where& where, const auto& paths) {
        const auto key_of = [&](const PathStep& step) {
            return first_of_name[code.functions[step.place.function].binary];
        };
        for (const auto& [binary, row] : tally(query.analysis.profile(), paths, key_of))
            result.add(where, {text_or_null(code.module_name(binary))},
                       {row.self, has_totals ? std::optional(row.total) : std::nullopt}, row.self_samples);
    });
    Table table = result.finish();
    const auto has_none = [&](const Row& row) { return table::is_null(row[table.position("module")]); };
    if (table.note.empty() && query.run().coverage.has_binaries && std::ranges::any_of(table.rows, has_none))
        table.note = "The row without a module has the MPI calls, parscope's own overhead, and unknown code.";
    return table;
}

}  // namespace

Value label_or_null(const Query& query, FunctionId function) {
    if (!is_nameless(query.run().code, function)) return null;
    std::string label = query.analysis.names().label(function);
    return label == query.run().code.name_of(function) ? Value() : std::move(label);
}

Value name_if_any(const model::Code& code, FunctionId function) {
    return function == 0 || is_nameless(code, function) ? Value() : code.name_of(function);
}

void hide_if_repeated(Table& table, const std::string& column, const std::string& other) {
    const size_t own = table.position(column);
    table.columns[own].is_shown = std::ranges::any_of(table.rows, [&, its = table.position(other)](const Row& row) {
        return !table::is_null(row[own]) && row[own] != row[its];
    });
}

Table functions(const Query& query) { return by_place(query, false); }
Table lines(const Query& query) { return by_place(query, true); }

Table functions_outside_mpi(const Query& query) { return outside_mpi(query, &Names::label_under); }
Table comparable_functions(const Query& query) { return outside_mpi(query, &Names::stable_label); }

Table callgraph(const Query& query) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    SampledTable result(query, {{"caller"}, {"callee"}, hidden({"caller_module"}), hidden({"callee_module"})},
                        {"total", "self"}, has_series<schema::Arc>(query.run()));
    const auto module_of = [&](FunctionId id) { return text_or_null(code.module_name(code.functions[id].binary)); };
    result.for_each_thread([&](const table::Where& where, const auto& paths) {
        const auto key_of = [&](const PathStep& step) {
            return std::tuple(step.parent != 0, profile.paths[step.parent].place.function, step.place.function);
        };
        for (const auto& [key, row] : tally(profile, paths, key_of)) {
            const auto [has_caller, caller, callee] = key;
            if (has_caller)
                result.add(where, {code.name_of(caller), code.name_of(callee), module_of(caller), module_of(callee)},
                           {row.total, row.self}, row.total_samples);
        }
    });
    for_each_arc(query, [&](const table::Where& where, FunctionId caller, FunctionId callee, int64_t calls) {
        if (caller != 0)
            result.add(where, {code.name_of(caller), code.name_of(callee), module_of(caller), module_of(callee)},
                       {0, 0}, 0, calls);
    });
    Table table = result.finish();
    if (query.run().coverage.callers == schema::Callers::unknown) table.note = "The imported samples have no stacks.";
    return table;
}

constexpr table::ColumnMeaning nearest_named_caller{
    "within", "text", "The nearest caller that has a name, under which the function spends most time."};

constexpr table::TableMeaning about_functions{
    .rows =
        "A row for each function that a sample has on its stack: the flat profile. An inlined function has its own "
        "row, and the inside of an MPI call is folded into that call.",
    .columns =
        {{"function", "text",
          "The function. One without a name has its module and start, as in `pw.x+0x4a1f0`. Some names are not "
          "functions.\n"
          "`(parscope)`: the overhead of measuring.\n"
          "`(idle in OpenMP)`, `(idle in BLAS)`: threads that spin while they wait for work.\n"
          "`(compiling)`: the compiler of generated code, such as Numba's or Julia's.\n"
          "`(cut stack)`: the root of stacks of over 256 frames, and of those through code without unwind tables.\n"
          "`(folded frames)`: calls that were left out of a rare, recursive stack.\n"
          "`<module>`: a Python file's code outside its functions.\n"
          "`(import)`: Python's finding, reading and compiling of a module.\n"
          "`(pickling in mpi4py)`: what a method such as `comm.gather` does outside MPI.\n"
          "`(Python itself)`: the interpreter while it has no frame."},
         meanings::module,
         meanings::file,
         {"line", "id", "The first of its lines that was seen. It is null without debug information."},
         meanings::label,
         nearest_named_caller,
         {"calls", "count",
          "How often it was called, without its calls of itself. Samples count no calls, so only a run that was "
          "imported from gprof has this column."}},
    .shared = sampled_amounts,
    .spread = "self_s"};

constexpr table::TableMeaning about_lines{.rows =
                                              "A row for each source line that a sample has on its stack. Code without "
                                              "debug information has one row for each function.",
                                          .columns = {meanings::function, meanings::module, meanings::file,
                                                      meanings::line, meanings::label, nearest_named_caller},
                                          .shared = sampled_amounts,
                                          .spread = "self_s"};

constexpr table::TableMeaning about_modules{
    .rows =
        "A row for each program, library or Python file that has samples. `--by module` prints it too. The row without "
        "a module has the MPI calls, the overhead of measuring, and unknown code.",
    .columns = {meanings::module},
    .shared = sampled_amounts,
    .spread = "self_s"};

constexpr table::TableMeaning about_callgraph{
    .rows =
        "A row for each pair of a function and one that it calls directly. The times are those of the callee under "
        "that caller.",
    .columns = {{"caller", "text", "The function that calls."},
                {"callee", "text", "The function that is called."},
                {"caller_module", "text", "The program or library that holds the caller."},
                {"callee_module", "text", "The one that holds the callee."},
                {"calls", "count",
                 "How often the one called the other. Only a run that was imported from gprof has this column."}},
    .shared = sampled_amounts,
    .spread = "total_s"};

const DeclaredTable functions_table({.name = "functions",
                                     .description = "Sampled time in each function",
                                     .about = about_functions,
                                     .make = functions,
                                     .takes_by = true,
                                     .on_page = {Page::code},
                                     .gauges = {"function,module", "self_events,self_s,total_events,total_s,estimated",
                                                Gauges::top_rows},
                                     .probe = schema::Probe::sampler});

const DeclaredTable lines_table({.name = "lines",
                                 .description = "Sampled time on each source line",
                                 .about = about_lines,
                                 .make = lines,
                                 .takes_by = true,
                                 .on_page = {.page = Page::code, .load = Load::on_demand},
                                 .probe = schema::Probe::sampler});

const DeclaredTable modules_table({.name = "modules",
                                   .description = "Sampled time in each library and program",
                                   .about = about_modules,
                                   .make = modules,
                                   .takes_by = true,
                                   .on_page = {Page::code},
                                   .probe = schema::Probe::sampler});

const DeclaredTable callgraph_table({.name = "callgraph",
                                     .description = "Sampled time in each function's calls of each other",
                                     .about = about_callgraph,
                                     .make = callgraph,
                                     .takes_by = true,
                                     .on_page = {.page = Page::code, .load = Load::on_demand},
                                     .probe = schema::Probe::sampler});

}  // namespace parscope::analysis::tables
