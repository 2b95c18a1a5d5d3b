// The region that made a rank late.
#pragma once

#include "analysis/regions/hierarchy.hpp"

namespace parscope::analysis {

class LateRegions {
public:
    explicit LateRegions(const Run& run) : hierarchy_(run) {}

    // Where the late rank spent more time than the waiter, on the way to its next MPI call. Null if it is no region.
    const Region* of(const Wait& wait);

private:
    // Nanoseconds by region, with those inside it. The root has all.
    using Times = std::map<uint32_t, double>;

    // A process's logged gaps between MPI calls, by the site that ends them.
    struct Gaps {
        Times times;
        double count = 0;
    };
    using BySite = std::map<SiteId, Gaps>;

    const BySite& gaps_of(const Process& process);
    const Times& computing_of(const Process& process);
    void add_around(Times& times, uint32_t region, double time) const;
    uint32_t deepest(const Times& excess) const;

    Hierarchy hierarchy_;
    std::map<const Process*, BySite> gaps_;
    std::map<const Process*, Times> computing_;
};

}  // namespace parscope::analysis
