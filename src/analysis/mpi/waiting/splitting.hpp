// Whether a site's calls can wait for another rank, and whether the log tells how long.
#pragma once

#include "store/model/run.hpp"

namespace parscope::analysis {

enum class Splitting : uint8_t {
    local,        // it makes no progress with transfers either, so to its partners the rank is outside MPI
    never_waits,  // it only begins a transfer
    by_partners,
    by_targets,  // only if the call names the ranks of its window that it needs, as older and imported runs do not
    impossible
};

constexpr bool can_wait(Splitting splitting) { return splitting > Splitting::never_waits; }

std::vector<Splitting> splitting_of_sites(const model::Code& code);

}  // namespace parscope::analysis
