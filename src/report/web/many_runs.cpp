#include "report/web/many_runs.hpp"

#include <ctime>

#include "analysis/compare/explanation.hpp"
#include "analysis/compare/list_tables.hpp"
#include "analysis/compare/sweep_tables.hpp"
#include "analysis/compare/tables.hpp"
#include "analysis/table/packing.hpp"
#include "analysis/table/selection.hpp"
#include "report/web/files.hpp"

namespace parscope::web {
namespace {

// web/src/many/data.ts reads it.
void write_many(const format::Path& path, const char* kind, const std::string& title, table::NamedTables tables,
                Json::Members more) {
    Json::Members sent;
    for (auto& named : tables) {
        sort_rows(named.second);
        sent.emplace_back(named.first, json(named.second));
    }
    more.insert(more.end(), {{"kind", json(kind)},
                             {"title", json(title)},
                             {"version", json(PARSCOPE_VERSION)},
                             {"writtenAt", whole(time(nullptr))},
                             {"tables", object(sent)}});
    write_page(path, {{"many", packed(object(more).text)}});
}

Json texts(const std::vector<std::string>& all) {
    std::vector<Json> elements;
    elements.reserve(all.size());
    for (const std::string& text : all) elements.push_back(json(text));
    return json(elements);
}

}  // namespace

void write_comparison(const format::Path& path, const compare::Comparison& comparison) {
    table::NamedTables tables;
    for (const compare::TableKind& kind : compare::table_kinds()) tables[kind.name] = kind.make(comparison);
    write_many(path, "comparison", headline(comparison), std::move(tables),
               {{"explanation", json(explanation(comparison))},
                {"first", json(comparison.first().name)},
                {"last", json(comparison.last().name)},
                {"isScaling", json(comparison.is_scaling())}});
}

void write_sweep(const format::Path& path, const compare::Sweep& sweep, const compare::Verdict& verdict) {
    std::vector<Json> advice;
    for (const auto& [heading, why, line] : advice_of(sweep, verdict))
        advice.push_back(object({{"heading", json(heading)}, {"why", json(why)}, {"line", json(line)}}));
    write_many(path, "sweep", verdict.first ? sweep.trials[*verdict.first].runs.front().program : sweep.command,
               {{"sweep", sweep_table(sweep, verdict)},
                {"breakdown", sweep_breakdown(sweep)},
                {"setting", sweep_setting(sweep)}},
               {{"advice", json(advice)},
                {"method", json(method_of(sweep, verdict))},
                {"remarks", texts(remarks_on(sweep, verdict))},
                {"isByStep", json(verdict.yardstick == compare::Yardstick::step)},
                {"minEfficiency", json(sweep.min_efficiency)}});
}

void write_list(const format::Path& path, const std::string& folder, const compare::Survey& survey) {
    table::NamedTables tables = {{"runs", listed_runs(survey)}, {"all", listed_in_all(survey)}};
    for (const char* grouping : compare::list_groupings) tables[grouping] = listed_by(survey, grouping);
    write_many(path, "list", "Runs under " + folder, std::move(tables), {{"unreadable", texts(survey.unreadable)}});
}

}  // namespace parscope::web
