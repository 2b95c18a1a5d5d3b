#include "report/web/selections.hpp"

#include <fmt/format.h>

#include <charconv>
#include <ctime>
#include <sstream>

#include "analysis/steps/steps.hpp"
#include "analysis/table/format.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"
#include "store/model/selection.hpp"

namespace parscope::web {
namespace {

using analysis::Analysis;

bool needs_loading(const Choice& choice) { return Choice{.ranks = choice.ranks}.key() != choice.key(); }

// The ones that compute most and least come first. Many go in groups, as on the main page.
std::vector<Choice> likely_ranks(const Analysis& whole) {
    std::vector<analysis::RankTime> ranks = analysis::Query{whole}.rank_times();
    std::vector<Choice> choices;
    if (whole.overview.ranks.size() < 2 || ranks.empty()) return choices;
    std::ranges::stable_sort(ranks, std::greater(), &analysis::RankTime::useful);
    for (const analysis::RankTime& rank : {ranks.front(), ranks.back()})
        choices.push_back({std::to_string(rank.process->rank.value_or(0))});
    for (const auto& [first, last] : rank_groups({whole}))
        choices.push_back({first == last ? std::to_string(first) : fmt::format("{}-{}", first, last)});
    return choices;
}

// The longest regions, or else phases, but for those that are nearly the whole run.
std::vector<Choice> likely_regions(const Analysis& whole) {
    constexpr size_t max_regions = 6;
    constexpr double min_share = 0.03;
    constexpr double max_share = 0.98;
    const analysis::Query query{.analysis = whole, .may_estimate = true};
    double all = 0;
    for (const analysis::RankTime& rank : query.rank_times()) all += seconds(rank.process->life().length());
    std::vector<Choice> choices;
    for (const auto& [kind, name, time] :
         {std::array{"regions", "name", "total_s"}, {"phases", "function", "time_s"}}) {
        const table::Rows rows(analysis::table_kind(kind)(query));
        std::multimap<double, std::string, std::greater<>> longest;
        for (size_t i = 0; i < rows.size(); i++) longest.emplace(rows.number(time, i) / all, rows.raw(name, i));
        for (const auto& [share, region] : longest)
            if (share >= min_share && share <= max_share && !region.starts_with('(') && choices.size() < max_regions)
                choices.push_back({.region = region});
        if (!choices.empty()) break;
    }
    return choices;
}

// The likeliest first, and some more than once.
std::vector<Choice> likely_choices(const Analysis& whole, bool has_other_run) {
    const int64_t steps = whole.run.selection ? 0 : whole.steps().total;
    std::vector<Choice> choices;
    if (has_other_run) choices.push_back({.run = "other"});
    const std::vector<Choice> ranks = likely_ranks(whole);
    choices.insert(choices.end(), ranks.begin(), ranks.begin() + std::min<ptrdiff_t>(std::ssize(ranks), 2));
    if (steps > 0) choices.insert(choices.end(), {{.steps = "all"}, {.steps = "setup"}});
    if (steps > 0 && has_other_run) choices.push_back({.steps = "all", .run = "other"});
    for (const Choice& region : likely_regions(whole)) choices.push_back(region);
    const auto add_steps = [&](int64_t first, int64_t last) {
        choices.push_back({.steps = first == last ? std::to_string(first) : fmt::format("{}-{}", first, last)});
    };
    if (const int64_t quarter = std::max<int64_t>(steps / 4, 1); steps > 1) {
        add_steps(1, quarter);
        add_steps(steps - quarter + 1, steps);
    }
    choices.insert(choices.end(), ranks.begin(), ranks.end());
    return choices;
}

}  // namespace

Choice Choice::spelled(std::string_view digits) {
    std::string key(digits.size() / 2, '\0');
    for (size_t i = 0; i < key.size(); i++) {
        uint8_t byte = 0;
        std::from_chars(&digits[2 * i], &digits[2 * i] + 2, byte, 16);
        key[i] = static_cast<char>(byte);
    }
    Choice choice;
    std::istringstream lines(key);
    for (std::string* part : {&choice.ranks, &choice.steps, &choice.from, &choice.to, &choice.region, &choice.run})
        getline(lines, *part);
    return choice;
}

std::string Choice::key() const { return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", ranks, steps, from, to, region, run); }

Json about(const analysis::Query& query, model::Range asked) {
    const model::Run& run = query.run();
    std::vector<int> ranks;
    for (const analysis::RankTime& rank : query.rank_times()) ranks.push_back(rank.process->rank.value_or(0));
    // The timeline shows exactly what was asked for, but counts are known only from snapshot to snapshot.
    const std::string counted = analysis::describe_part(run);
    std::string title = run.selection ? counted : analysis::describe_part(run, asked);
    const std::string caveat = run.selection ? run.selection->caveat
                               : title == counted
                                   ? ""
                                   : fmt::format("The tables cover {}, between the nearest snapshots.", counted);
    if (!query.ranks.empty())
        title = fmt::format("rank{} {}{}{}", ranks.size() == 1 ? "" : "s", table::ranges(ranks),
                            title.empty() ? "" : ", in ", title);
    return object({{"title", json(title)},
                   {"caveat", json(caveat)},
                   {"ranks", whole(ranks.size())},
                   {"steps", run.selection && run.selection->steps > 0 ? whole(run.selection->steps) : Json()}});
}

analysis::Scope Selections::scope_of(const Choice& choice) const {
    const auto given = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
    analysis::Scope scope = scope_;
    if (!choice.from.empty() || !choice.to.empty())
        scope.range = analysis::range_between(given(choice.from), given(choice.to));
    if (!choice.steps.empty()) scope.steps = analysis::steps_in(choice.steps);
    if (!choice.region.empty()) scope.region = choice.region;
    return scope;
}

const Analysis& Selections::analysis_of(const Choice& choice, const Analysis& whole, uint64_t edition) {
    // A difference needs two, and each may be as large as the whole run.
    constexpr size_t max_kept = 2;
    if (!needs_loading(choice)) return whole;
    if (!choice.run.empty() && other_run_.empty())
        throw Error("there is no other run", "Name one: parscope view RUN --against OTHER");
    Choice of_all_ranks = choice;
    of_all_ranks.ranks = std::to_string(edition);
    const std::string key = of_all_ranks.key();
    if (const auto known = std::ranges::find_if(latest_, [&](const auto& kept) { return kept.first == key; });
        known != latest_.end()) {
        latest_.splice(latest_.begin(), latest_, known);
        return known->second->analysis;
    }
    const analysis::Scope scope = scope_of(choice);
    if (latest_.size() == max_kept) latest_.pop_back();
    auto loaded = std::make_unique<const LoadedRun>(choice.run.empty() ? run_ : other_run_, scope);
    analysis::require_start(loaded->run, scope.range);
    return latest_.emplace_front(key, std::move(loaded)).second->analysis;
}

Json Selections::contents(const Choice& choice, Part part, const Analysis& whole, uint64_t edition, Limits limits) {
    try {
        if (!choice.ranks.empty()) limits.ranks = analysis::ranks_in(choice.ranks);
        const analysis::Query query{.analysis = analysis_of(choice, whole, edition), .ranks = limits.ranks};
        query.require_ranks();
        return object(
            {{"about", about(query, scope_of(choice).range)}, {"part", contents_of(part, query.analysis, limits)}});
    } catch (const Error& error) {
        return object({{"refusal", json(fmt::format("{}. {}", error.what(), error.remedy()))}});
    }
}

std::optional<std::string> Selections::find(const std::string& name, std::string_view ending, Part part,
                                            const Analysis& whole, uint64_t edition, Limits limits) {
    constexpr size_t max_made = 64;
    if (!made_.contains(name)) {
        if (made_.size() >= max_made) made_.clear();
        const std::string_view digits = ending.substr(0, ending.find('-'));
        const std::string own_name = name.substr(0, name.size() - ending.size() + digits.size());
        WholeTables wholes;
        limits.wholes = &wholes;
        made_[own_name] = packed(contents(Choice::spelled(digits), part, whole, edition, limits).text);
        for (auto& [table, data] : wholes) made_[own_name + table] = std::move(data);
    }
    const auto found = made_.find(name);
    return found != made_.end() ? std::optional(found->second) : std::nullopt;
}

// They are much alike, so together they take far less room than one by one.
Selections::Stored Selections::store(const Analysis& whole, Limits limits, size_t room, double cost_s) {
    constexpr double patience_s = 3;
    constexpr size_t room_for_ranks = 1'000'000;
    constexpr size_t few_ranks = 16;
    const auto clock_s = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
    const double start = clock_s();
    const auto pack = [](const std::vector<Json>& all) { return packed(json(all).text, Packing::tight); };
    limits.has_source = false;
    std::set<std::string> seen;
    std::vector<Json> all;
    Stored stored;
    size_t guessed_size = 0;
    for (const Choice& choice : likely_choices(whole, !other_run_.empty())) {
        const double due = clock_s() - start + (needs_loading(choice) ? cost_s : 0);
        if (!seen.insert(choice.key()).second || (due > patience_s && choice.run.empty())) continue;
        Json::Members parts;
        for (const Part part : all_parts) {
            const bool is_wanted = !choice.run.empty() ? part == Part::code
                                   : part == Part::ranks
                                       ? room >= room_for_ranks && whole.overview.ranks.size() <= few_ranks
                                       : part != Part::timeline;
            if (is_wanted) parts.emplace_back(name_of(part), contents(choice, part, whole, 0, limits));
        }
        if (parts.front().second.text.starts_with(R"({"refusal")")) continue;
        all.push_back(object(parts));
        stored.keys.push_back(json(choice.key()));
        guessed_size += packed(all.back().text).size();
        if (guessed_size > room && (guessed_size = pack(all).size()) > room) {
            all.pop_back();
            stored.keys.pop_back();
            break;
        }
    }
    latest_.clear();
    stored.data = pack(all);
    return stored;
}

}  // namespace parscope::web
