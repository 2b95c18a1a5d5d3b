#include "analysis/columns.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/rules.hpp"
#include "analysis/table/totals.hpp"

namespace parscope::analysis::tables {
namespace {

struct Found {
    const rules::Rule* rule;
    rules::Finding finding;
};

// A symptom that would save twice as much as its cause has a cause of its own too. A cause of unknown size is taken to
// be as large as the waiting of a healthy run.
bool is_symptom(const Found& found, const Found& cause, const rules::Evidence& evidence) {
    const double size = cause.finding.saving.value_or(cause.finding.cost.value_or(evidence.usual_waiting()));
    return std::ranges::count(table::column_names(cause.rule->explains), found.rule->name) != 0 &&
           (!found.finding.saving || *found.finding.saving < 2 * size);
}

// In the order in which they are shown. None saves more than those before it have left of the run.
std::vector<Found> distinct_findings(const rules::Evidence& evidence) {
    std::vector<Found> all;
    for (const rules::Rule& rule : rules::all_rules())
        for (rules::Finding& finding : rule.apply(evidence)) all.push_back({&rule, std::move(finding)});
    std::ranges::stable_sort(all, std::greater(), [](const Found& found) { return found.finding.saving; });
    std::vector<Found> distinct;
    // Of two that explain each other, the one that saves less has gone by the time that the other is looked at.
    while (!all.empty()) {
        Found found = std::move(all.back());
        all.pop_back();
        const auto explains_it = [&](const Found& cause) { return is_symptom(found, cause, evidence); };
        if (std::ranges::none_of(all, explains_it) && std::ranges::none_of(distinct, explains_it))
            distinct.insert(distinct.begin(), std::move(found));
    }
    double left = std::max(evidence.span, 0.0);
    for (Found& found : distinct)
        if (std::optional<double>& saving = found.finding.saving) {
            saving = std::min(*saving, left);
            left -= *saving;
            if (*saving <= 0) saving.reset();
        }
    return distinct;
}

}  // namespace

Table findings(const Query& query) {
    Table result{.columns = {prose_column("title"), prose_column("evidence"), prose_column("advice"),
                             time_column("saving_s"), hidden({"rule"}), hidden({"is_warning", table::Unit::flag})},
                 .order = {{"is_warning", true}, {"saving_s", true}}};
    for (const auto& [rule, finding] : distinct_findings(rules::Evidence(query)))
        result.rows.push_back({finding.title, finding.evidence, finding.advice, number_or_null(finding.saving),
                               rule->name, finding.is_warning});
    if (result.rows.empty()) result.note = "Nothing stands out.";
    return result;
}

constexpr table::TableMeaning about_findings{
    .rows =
        "A row for each finding. Warnings come first, and then the greatest savings. One cause gives one finding, so "
        "its symptoms are left out.",
    .columns = {
        {"title", "text", "What is wrong."},
        {"evidence", "text", "The measurements that show it."},
        {"advice", "text", "What to change."},
        {"saving_s", "seconds",
         "The wall time that the change would probably save. It is at most what the findings before it have left of "
         "the run, and null if it cannot be told."},
        {"rule", "text",
         "The name of the rule that fired, such as `uneven_load`. The manual's page on findings says when each does."},
        {"is_warning", "flag", "The job may fail or its figures may mislead, which matters whatever the saving."}}};

const DeclaredTable findings_table({.name = "findings",
                                    .description = "Advice, with its evidence and likely saving",
                                    .about = about_findings,
                                    .make = findings,
                                    .basis = Basis::waiting,
                                    .on_page = {Page::main},
                                    .gauges = {"rule", "saving_s,is_warning"},
                                    .keeps_note = true});

}  // namespace parscope::analysis::tables
