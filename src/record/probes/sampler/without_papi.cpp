// For a build without PAPI, which knows no counter.
#include "record/probes/sampler/papi.hpp"

namespace parscope::sampler {

void look_up_counters(std::span<const char* const> /*names*/, Formula* /*formulas*/) {}

}  // namespace parscope::sampler
