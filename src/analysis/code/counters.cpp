#include "analysis/columns.hpp"

namespace parscope::analysis::tables {
namespace {

// One counter over another, or with no other over the time.
struct Derived {
    const char* name;
    const char* counter;
    const char* over = nullptr;
};

constexpr Derived derived_metrics[] = {
    {"instructions per cycle", "PAPI_TOT_INS", "PAPI_TOT_CYC"},
    {"instructions per cycle", "perf::INSTRUCTIONS", "perf::CYCLES"},
    {"L1 data miss rate", "PAPI_L1_DCM", "PAPI_L1_DCA"},
    {"L1 data misses per load or store", "PAPI_L1_DCM", "PAPI_LST_INS"},
    {"L2 data miss rate", "PAPI_L2_DCM", "PAPI_L2_DCA"},
    {"L2 miss rate", "PAPI_L2_TCM", "PAPI_L2_TCA"},
    {"L3 miss rate", "PAPI_L3_TCM", "PAPI_L3_TCA"},
    {"cache miss rate", "perf::CACHE-MISSES", "perf::CACHE-REFERENCES"},
    {"branch miss rate", "PAPI_BR_MSP", "PAPI_BR_INS"},
    {"conditional branch miss rate", "PAPI_BR_MSP", "PAPI_BR_CN"},
    {"share of cycles stalled", "PAPI_RES_STL", "PAPI_TOT_CYC"},
    {"FLOP/s", "PAPI_FP_OPS"},
    {"double-precision FLOP/s", "PAPI_DP_OPS"},
    {"single-precision FLOP/s", "PAPI_SP_OPS"},
    {"page faults per second", "perf::PAGE-FAULTS"},
};

}  // namespace

Table counters(const Query& query) {
    const std::vector<std::string>& names = query.run().job.counters;
    table::Grouping grouping =
        query.grouping({{"name"}, count_column("value"), {"over", Unit::seconds, Combine::greatest}});
    for (const Process* process : query.processes()) {
        // A counter that was started and never counted is 0.
        for (const std::string& name : names)
            if (loss_of(*process, schema::Loss::counters_not_started) == 0 && query.by != table::By::thread)
                grouping.add(query.where(*process), {name, integer(0), seconds(process->life().length())});
        for (const model::Counter& counter : process->counters)
            if (counter.cell.what == schema::Counted::hardware && static_cast<size_t>(counter.cell.key) < names.size())
                grouping.add(query.where(*process, counter.cell.thread),
                             {names[counter.cell.key], integer(counter.count), seconds(process->life().length())});
    }
    Table result = grouping.finish({});
    const auto name = static_cast<ptrdiff_t>(result.position("name"));
    std::map<Row, std::map<std::string, std::pair<double, double>>> places;
    for (Row& row : result.rows) {
        places[{row.begin(), row.begin() + name}][table::text_in(row[name])] = {number_in(row[name + 1]),
                                                                                number_in(row.back())};
        row.back() = false;
    }
    result.columns[name + 1].unit = Unit::number;
    result.columns.back() = flag_column("derived");
    for (const auto& [place, counted] : places) {
        for (const Derived& metric : derived_metrics) {
            if (!counted.contains(metric.counter) || (metric.over != nullptr && !counted.contains(metric.over)))
                continue;
            const auto [value, time] = counted.at(metric.counter);
            const double over = metric.over != nullptr ? counted.at(metric.over).first : time;
            Row& row = result.rows.emplace_back(place);
            row.insert(row.end(), {metric.name, over > 0 ? Value(value / over) : Value(), true});
        }
    }
    if (names.empty()) result.note = "Nothing was counted: run with --counters NAME,...";
    return result;
}

constexpr table::TableMeaning about_counters{
    .rows =
        "A row for each hardware or software counter that `--counters` names, and for each figure that can be derived "
        "from them.",
    .columns = {
        {"name", "text",
         "The counter, or a derived figure such as instructions per cycle, a cache miss rate or FLOP/s."},
        {"value", "number", "The count, or the figure. A rate is by the wall time of the longest-lived process."},
        {"derived", "flag", "The row is a derived figure."}}};

const DeclaredTable counters_table({.name = "counters",
                                    .description = "What --counters counted, and figures derived from it",
                                    .about = about_counters,
                                    .make = counters,
                                    .takes_by = true,
                                    .on_page = {Page::code},
                                    .gauges = {"name", "value"}});

}  // namespace parscope::analysis::tables
