#include "analysis/columns.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/rules.hpp"

namespace parscope::analysis::tables {

Table findings(const Query& query) {
    Table result{.columns = {prose_column("title"), prose_column("evidence"), prose_column("advice"),
                             time_column("saving_s"), hidden({"rule"}), hidden({"is_warning", table::Unit::flag})},
                 .order = {{"is_warning", true}, {"saving_s", true}}};
    const rules::Evidence evidence(query);
    for (const rules::Rule& rule : rules::all_rules())
        for (const rules::Finding& finding : rule.apply(evidence))
            result.rows.push_back({finding.title, finding.evidence, finding.advice, number_or_null(finding.saving),
                                   rule.name, finding.is_warning});
    if (result.rows.empty()) result.note = "Nothing stands out.";
    return result;
}

const DeclaredTable findings_table({.name = "findings",
                                    .description = "Advice, with its evidence and likely saving",
                                    .make = findings,
                                    .basis = Basis::waiting,
                                    .on_page = {Page::main},
                                    .gauges = {"rule", "saving_s,is_warning"},
                                    .keeps_note = true});

}  // namespace parscope::analysis::tables
