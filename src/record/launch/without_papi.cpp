#include "error/error.hpp"
#include "record/launch/papi.hpp"

namespace parscope::launch {

std::vector<std::string> available_presets() {
    throw Error("this parscope was built without PAPI, which all but the kernel's own counters need",
                "Install libpapi-dev and build it again.");
}

void require_papi_counters(const std::vector<std::string>& /*names*/) { available_presets(); }

}  // namespace parscope::launch
