// What measuring has cost, from what the run itself recorded. docs/overhead.md has the method.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis {

class Overhead {
public:
    explicit Overhead(const Analysis& analysis);

    // The seconds that its threads spent on being measured, with its share of the collector's.
    double of(const RankTime& rank) const { return costs_.at(rank.process).all(); }

    // By how much the job would have been shorter.
    double share_of_wall() const;

private:
    // In seconds.
    struct Costs {
        double probes = 0;
        double setting_up = 0;
        double sampling = 0;
        double collecting = 0;
        double samples = 0;  // how many

        double all() const { return probes + setting_up + sampling + collecting; }
    };

    Costs costs_of(const Process& process, uint32_t thread) const;
    double delay_of_ranks() const;
    double delay_of_processes() const;

    const Analysis& analysis_;
    bool has_sampled_probes_ = false;
    std::map<const Process*, Costs> costs_;  // of the ranks
};

}  // namespace parscope::analysis
