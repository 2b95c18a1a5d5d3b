// The tables `math`, `math-tasks` and `math-sizes`.
#include <set>

#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"

namespace parscope::analysis::tables {
namespace {

enum class Keyed { by_function, by_task, by_size };

// An entry of a library's function, or of a region that has added operations.
struct Rated {
    const model::Entry& entry;
    bool is_region = entry.is("region");

    const std::string& function() const { return entry.text(is_region ? "name" : "function"); }
    const std::string& task() const { return entry.text(is_region ? "name" : "task"); }
    double time() const { return entry[is_region ? "flops_time" : "time"] / 1e9; }
    const char* device() const { return entry.text("device") == "gpu" ? "gpu" : "cpu"; }
    bool is_unknown() const { return entry.text("operations") == "unknown"; }
    bool is_active() const { return entry.is_current && entry.moment("since").has_value(); }

    bool is_shown(Keyed keyed) const {
        if (is_region) return keyed != Keyed::by_size && entry["flops"] > 0;
        return entry.is("math") && (entry["calls"] > 0 || is_active());
    }

    Value bound(const char* name) const { return entry[name] > 0 ? integer(entry[name]) : Value(); }

    Row key(Keyed keyed) const {
        if (keyed == Keyed::by_task) return {task(), device()};
        if (keyed == Keyed::by_function) return {function(), task(), device()};
        return {function(), task(), device(), bound("up_to_m"), bound("up_to_n"), bound("up_to_k")};
    }
};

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
                    {"flops", Unit::number, Combine::sum, "estimated"},
                    time_column("time_s"),
                    {"gflops", Unit::number, Combine::latest, "estimated"},
                    {"latest_gflops", Unit::number, Combine::latest, "estimated", keyed != Keyed::by_size},
                    hidden({"first_s", Unit::seconds, Combine::greatest}),
                    flag_column("is_active"),
                    flag_column("estimated"),
                    sum_column("rated_s"),
                    sum_column("latest_flops"),
                    sum_column("latest_s")});
    return columns;
}

// For each thread and row, the entry of the latest call that had operations. Each region's counts.
std::set<const model::Entry*> latest_entries(const Process& process, Keyed keyed) {
    std::set<const model::Entry*> found;
    std::map<std::pair<std::optional<uint32_t>, Row>, const model::Entry*> latest;
    for (const model::Entry& entry : process.ledger.entries) {
        const Rated rated{entry};
        if (!rated.is_shown(keyed) || entry["latest_flops"] <= 0) continue;
        if (rated.is_region) {
            found.insert(&entry);
            continue;
        }
        const model::Entry*& kept = latest[{entry.thread, rated.key(keyed)}];
        if (kept == nullptr || entry.moment("latest") > kept->moment("latest")) kept = &entry;
    }
    for (const auto& [key, entry] : latest) found.insert(entry);
    return found;
}

Row math_row(const Process& process, const Rated& rated, Keyed keyed, bool is_latest) {
    const model::Entry& entry = rated.entry;
    Row row = rated.key(keyed);
    if (keyed == Keyed::by_size) row.insert(row.end(), {entry["m"], entry["n"], entry["k"]});
    const auto first = entry.moment("first");
    row.insert(row.end(), {integer(entry["calls"]), rated.is_unknown() ? Value() : entry["flops"], rated.time(), null,
                           null, first ? Value(-seconds(*first)) : Value(),  // so that the greatest is the earliest
                           rated.is_active() && process.facts.ended_ns > process.life().to,
                           entry.text("operations") == "typical", rated.is_unknown() ? 0 : rated.time(),
                           is_latest ? entry["latest_flops"] : 0, is_latest ? entry["latest_time"] / 1e9 : 0});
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
        std::string("Rates are those of one calling thread: operations over the time in the calls.") +
        (device.is_shown ? " On a GPU, the time is that of the calls' kernels." : "");
    if (result.has("m"))
        result.columns[result.position("m")].note =
            "m, n and k are means, of calls that agree in each one's next power of two. For an FFT, n is the points of "
            "a transform and k the number of transforms.";
}

Table math_by(const Query& query, Keyed keyed) {
    table::Grouping grouping = query.grouping(math_columns(keyed));
    for (const Process* process : query.processes()) {
        const std::set<const model::Entry*> latest = latest_entries(*process, keyed);
        for (const model::Entry& entry : process->ledger.entries)
            if (const Rated rated{entry}; rated.is_shown(keyed))
                grouping.add(query.where(*process, entry.thread),
                             math_row(*process, rated, keyed, latest.contains(&entry)));
    }
    Table result = grouping.finish({{"time_s", true}});
    const size_t kept = result.position("rated_s");
    for (Row& row : result.rows) {
        const auto at = [&](const char* column) -> Value& { return row[result.position(column)]; };
        at("gflops") = gflops(at("flops"), at("rated_s"));
        at("latest_gflops") = gflops(at("latest_flops"), at("latest_s"));
        if (!table::is_null(at("first_s"))) at("first_s") = -number_in(at("first_s"));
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

Table math(const Query& query) { return math_by(query, Keyed::by_function); }
Table math_tasks(const Query& query) { return math_by(query, Keyed::by_task); }
Table math_sizes(const Query& query) { return math_by(query, Keyed::by_size); }

const DeclaredTable math_table(
    {.name = "math",
     .description = "Operations, time and GFLOP/s of BLAS, LAPACK, FFTW and cuBLAS functions",
     .make = math,
     .takes_by = true,
     .on_page = {.page = Page::performance, .load = Load::live, .length = Length::whole}});

const DeclaredTable math_tasks_table({.name = "math-tasks",
                                      .description = "The same by task, such as matrix multiply",
                                      .make = math_tasks,
                                      .takes_by = true,
                                      .on_page = {.page = Page::performance, .load = Load::live, .totals = "flops"},
                                      .gauges = {"task,device", "time_s,calls,flops,estimated"}});

const DeclaredTable math_sizes_table({.name = "math-sizes",
                                      .description = "The same by the size of the problem",
                                      .make = math_sizes,
                                      .takes_by = true,
                                      .on_page = {Page::performance}});

}  // namespace parscope::analysis::tables
