#include "analysis/compare/check.hpp"

#include <fmt/format.h>

#include "analysis/compare/explanation.hpp"
#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"
#include "error/error.hpp"

namespace parscope::compare {
namespace {

std::set<Key> matching_items(const std::vector<Measures>& runs, const std::string& match) {
    table::Table names{.columns = {{"name"}, {"number", table::Unit::id}}};
    std::vector<Key> keys;
    for (const Measures& run : runs)
        for (const auto& entry : run.items) {
            names.rows.push_back({entry.first.second, table::integer(keys.size())});
            keys.push_back(entry.first);
        }
    select_rows(names, {match});
    std::set<Key> found;
    for (const table::Row& row : names.rows) found.insert(keys[std::get<int64_t>(row[1])]);
    if (found.empty())
        throw Error(fmt::format("no function, region, MPI call or file matches '{}', so nothing was checked", match),
                    "--table changes lists them.");
    return found;
}

Item item_or_nothing(const Measures& run, const Key& key) {
    const auto found = run.items.find(key);
    if (found == run.items.end() ? !run.kinds.contains(key.first) : !found->second.is_timed)
        throw Error(fmt::format("{} did not time {}, so that cannot be checked", run.name, format_item(key)));
    return found == run.items.end() ? Item() : found->second;
}

}  // namespace

std::vector<std::string> failures(const std::vector<Measures>& runs, double percent, const std::string& match) {
    constexpr double deviations = 3;
    const Measures& first = runs.front();
    if (first.status != analysis::Status::finished)
        throw Error(fmt::format("{} did not finish, so nothing can be checked against it", first.name));
    const std::set<Key> keys = match.empty() ? std::set<Key>() : matching_items(runs, match);
    std::vector<std::string> reasons;
    for (const Measures& run : std::span(runs).subspan(1)) {
        const auto check = [&](const std::string& what, const Item& before, const Item& after) {
            const double growth = after.time - before.time;
            if (growth <= before.time * percent / 100 ||
                growth * growth < deviations * deviations * (before.variance + after.variance))
                return;
            reasons.push_back(fmt::format(
                "{} went from {} in {} to {} in {}, which is {}over the limit of {:g}%", what,
                table::format_duration(before.time), first.name, table::format_duration(after.time), run.name,
                before.time > 0 ? fmt::format("{:.1f}% more and ", 100 * growth / before.time) : "", percent));
        };
        if (run.status != analysis::Status::finished) {
            reasons.push_back(fmt::format("{} did not finish: its status is `{}`", run.name, name_of(run.status)));
            continue;
        }
        if (keys.empty()) check(run.has_wall ? "the wall time" : "the sampled time", {first.wall}, {run.wall});
        for (const Key& key : keys) check(format_item(key), item_or_nothing(first, key), item_or_nothing(run, key));
    }
    return reasons;
}

}  // namespace parscope::compare
