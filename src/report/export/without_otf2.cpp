// Stands for otf2/ in a build without the OTF2 library.
#include "import/otf2/anchor.hpp"
#include "report/export/traces.hpp"

namespace parscope::interchange {

std::vector<std::string> write_otf2(const TraceSource& /*source*/, const std::filesystem::path& /*path*/) {
    fail_without_otf2();
}

}  // namespace parscope::interchange
