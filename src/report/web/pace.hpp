// When the pages are renewed: as often as the job's pace calls for, and never so often as to take 1% of a core.
// Times here are seconds.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

namespace parscope::web {

// Things of like cost are renewed together.
enum class Tier : uint8_t { quick, tables, timeline };
inline constexpr std::array all_tiers = {Tier::quick, Tier::tables, Tier::timeline};

class Pace {
public:
    explicit Pace(std::optional<double> set_interval) : set_interval_(set_interval) {}

    bool is_set() const { return set_interval_.has_value(); }

    // How long the job has run, or is expected to.
    void follow(double job_length) { job_interval_ = std::clamp(job_length / updates_in_a_job, 1.0, 60.0); }

    // From this moment, as when the ranks have started, a set interval is reached by steps: 1 s, 2 s, 4 s and so on.
    void start_over(double now) { started_ = now; }

    void renew(Tier tier, double now) { accounts_[index(tier)] = {now, 0}; }
    void charge(Tier tier, double cpu_time) { accounts_[index(tier)].cost += cpu_time; }

    double interval() const { return set_interval_.value_or(std::max(job_interval_, rest_of(Tier::quick))); }

    bool is_due(Tier tier, double now) const {
        const double renewed = accounts_[index(tier)].renewed;
        if (tier != Tier::quick) return now - renewed >= rest_of(tier);
        return now - renewed >= (set_interval_ ? std::min(interval(), std::max(renewed - started_, 1.0)) : interval());
    }

private:
    static constexpr double updates_in_a_job = 300;

    struct Account {
        double renewed = -1e18;
        double cost = 0;
    };

    static size_t index(Tier tier) { return static_cast<size_t>(tier); }

    // Whoever sets the pace gets every table at that pace. The timeline of a long trace could take a core for itself.
    double rest_of(Tier tier) const {
        constexpr std::array shares_of_a_core = {0.003, 0.0025, 0.0015};
        constexpr double set_share = 0.1;
        const double cost = accounts_[index(tier)].cost;
        return !set_interval_ ? cost / shares_of_a_core[index(tier)] : tier == Tier::timeline ? cost / set_share : 0;
    }

    std::optional<double> set_interval_;
    double job_interval_ = 1;
    double started_ = -1e18;
    std::array<Account, all_tiers.size()> accounts_;
};

}  // namespace parscope::web
