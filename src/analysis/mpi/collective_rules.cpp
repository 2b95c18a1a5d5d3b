// The rule about collective calls that each move one number, where one call could move many.
#include <fmt/core.h>

#include <cmath>

#include "analysis/code/names.hpp"
#include "analysis/rules.hpp"

namespace parscope::analysis::rules {
namespace {

constexpr int tiny_collective_key = 7;  // up to 64 bytes

// Summed over ranks.
struct SiteCounts {
    double all = 0;
    double tiny = 0;
};

std::map<SiteId, SiteCounts> counts_by_site(const Evidence& evidence) {
    std::map<SiteId, SiteCounts> sites;
    for (const RankTime& rank : evidence.ranks) {
        for (const model::Counter& counter : rank.process->counters) {
            if (counter.cell.thread != rank.thread) continue;
            const auto count = static_cast<double>(counter.count);
            if (counter.cell.what == schema::Counted::calls) sites[counter.cell.site].all += count;
            if (counter.cell.what == schema::Counted::sizes && counter.cell.key <= tiny_collective_key)
                sites[counter.cell.site].tiny += count;
        }
    }
    return sites;
}

// A call that only starts an operation is made once for each neighbour, and so does not count the exchanges.
bool ends_exchange(const format::Site& site) {
    using schema::Role;
    return (site.role == Role::point_to_point || site.role == Role::collective || site.role == Role::one_sided) &&
           !table::starts_with_any(site.function, {"MPI_I", "MPI_Start"}) && !site.function.ends_with("_init");
}

std::string only_letters(const std::string& text) {
    std::string letters = table::lower_case(text);
    std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
    return letters;
}

// An option of the command that is named as one of the calls' callers is, and so has probably chosen it.
std::string option_behind(const Evidence& evidence, SiteId site) {
    constexpr size_t min_letters = 10;
    const Profile& profile = evidence.query.analysis.profile();
    std::vector<Sample> samples = profile.of(*evidence.ranks.front().process, evidence.ranks.front().thread);
    std::erase_if(samples, [&](const Sample& sample) { return !sample.in_call || sample.site != site; });
    const auto paths = by_path(samples);
    if (paths.empty()) return {};
    const auto usual = std::ranges::max_element(paths, {}, [](const auto& path) { return path.second.weight; });
    for (const FunctionId function : profile.functions_on(usual->first))
        for (const std::string& word : evidence.run.job.command)
            if (const std::string letters = only_letters(word);
                word.starts_with('-') && letters.size() >= min_letters &&
                only_letters(evidence.run.code.name_of(function)).find(letters) != std::string::npos)
                return word;
    return {};
}

}  // namespace

// A solver needs two or three reductions between two exchanges. Many more in a row are seldom all needed one by one.
Findings tiny_collectives(const Evidence& evidence) {
    constexpr double min_in_a_row = 6;
    constexpr double min_a_second = 2'000;
    constexpr double max_call_time = 50e-6;  // a longer one has waited for something else
    const model::Code& code = evidence.run.code;
    if (evidence.at_once < 2) return {};
    const std::map<SiteId, SiteCounts> sites = counts_by_site(evidence);
    SiteId most = 0;
    double count = 0;
    const auto is_tiny = [&](SiteId site) {
        return code.sites[site].role == schema::Role::collective && ends_exchange(code.sites[site]) &&
               code.sites[site].function != "MPI_Barrier" && sites.at(site).tiny >= 0.9 * sites.at(site).all;
    };
    for (const auto& [site, counts] : sites)
        if (is_tiny(site) && counts.all > count) std::tie(most, count) = std::pair(site, counts.all);
    if (count / evidence.chosen_at_once < std::max(min_a_second * evidence.span, 1000.0)) return {};

    std::set<const format::Site*> frequent;
    double exchanges = 0;
    for (const auto& [site, counts] : sites) {
        if (is_tiny(site) && counts.all * min_in_a_row > count)
            frequent.insert(&code.sites[site]);
        else if (ends_exchange(code.sites[site]))
            exchanges = std::max(exchanges, counts.all);
    }
    if (count < min_in_a_row * exchanges) return {};
    const Calls calls = evidence.mean_calls([&](const format::Site& site) { return frequent.contains(&site); });
    // Waiting for uneven load would only move to the fused call, and so would some of the rest.
    const double kept = std::max(std::min(calls.wait, evidence.imbalance), calls.wait / 2);
    const double saving = 0.9 * std::min(calls.time - kept, max_call_time * calls.count) * (1 - exchanges / count);
    if (!evidence.matters(saving)) return {};

    const Calls own = evidence.mean_calls([&](const format::Site& site) { return &site == &code.sites[most]; });
    const std::string place = evidence.query.analysis.names().place_of(most);
    const std::string option = option_behind(evidence, most);
    return {{"Many tiny collective calls",
             fmt::format("{} was called {} times{}, with at most 64 bytes each, and took a rank {}.",
                         code.call_at(most), table::with_commas(std::llround(count)),
                         place.empty() ? "" : " by " + place, table::format_duration(own.time)),
             option.empty()
                 ? "Each call pays the latency: put the values into an array, and make one call for all of them."
                 : fmt::format("{} seems to cause these calls: leave it out.", option),
             // Where the work between the calls outweighs them, what fusing does to that work decides.
             calls.time > evidence.span / 4 ? std::optional(saving) : std::nullopt, false, calls.time}};
}

const DeclaredRule tiny_collectives_rule({"tiny_collectives", tiny_collectives, "sites", "the MPI calls", 28,
                                          "late_partner"});

}  // namespace parscope::analysis::rules
