#include "report/text/stored_summary.hpp"

#include "analysis/compare/listing.hpp"
#include "analysis/stored_tables.hpp"

namespace parscope::text {

std::optional<Summary> read_summary(const format::Path& run) {
    std::optional<table::NamedTables> stored = analysis::read_stored_tables(run);
    if (!stored) return std::nullopt;
    table::NamedTables& tables = *stored;
    std::optional<Screen> screen = screen_in(tables["(screen)"]);
    std::optional<Screen> caveat = screen_in(tables["(caveat)"]);
    if (!screen || !caveat) return std::nullopt;
    return Summary{std::move(*screen), std::move(tables["summary"]), std::move(tables["findings"]), std::move(*caveat),
                   tables["(gaps)"].note};
}

bool is_worth_storing(const analysis::Analysis& analysis, const model::RunFiles& files) {
    constexpr uint64_t min_bytes = 250'000;
    constexpr uint64_t min_events = 250'000;
    const model::Run& run = analysis.run;
    std::error_code error;
    return can_store_tables(analysis) &&
           (exists(run.path / model::RunFiles::summary_name, error) || !run.named_later.empty() ||
            files.bytes() >= min_bytes || analysis.waiting().events >= min_events);
}

void store_summary(const analysis::Analysis& analysis, const model::RunFiles& before_loading, const Summary& summary) {
    store_tables(analysis, before_loading,
                 {{"summary", summary.summary},
                  {"findings", summary.findings},
                  {compare::listing_name, compare::listing_of({analysis}, summary.summary, summary.findings)},
                  {"(screen)", as_table(summary.screen)},
                  {"(caveat)", as_table(summary.caveat)},
                  {"(gaps)", {.note = summary.gaps}}});
}

}  // namespace parscope::text
