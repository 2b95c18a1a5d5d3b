// For a build without PAPI, in which no counter can be started.
#include "probes/sampler/papi.hpp"

namespace parscope::sampler::papi {

bool load() { return false; }
bool initialise() { return false; }
std::optional<int> make_set(pid_t /*thread*/) { return std::nullopt; }
bool add(int /*set*/, const char* /*name*/) { return false; }
bool start(int /*set*/) { return false; }
bool read(int /*set*/, long long* /*values*/) { return false; }
void destroy(int /*set*/) {}
bool find_event(const char* /*name*/, EventCode& /*code*/) { return false; }

}  // namespace parscope::sampler::papi
