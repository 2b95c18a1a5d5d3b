#include "error/error.hpp"
#include "launch/counters.hpp"

namespace parscope::launch {

std::vector<std::string> available_counters() {
    throw Error("this parscope was built without PAPI, which counters need", "Install libpapi-dev and build it again.");
}

void require_counters(const std::vector<std::string>& /*names*/) { available_counters(); }

}  // namespace parscope::launch
