// Stands for otf2/ in a build without the OTF2 library.
#include "import/otf2/anchor.hpp"
#include "report/export/traces.hpp"

namespace parscope::exporting {

std::vector<std::string> write_otf2(const analysis::Query& /*query*/, const std::filesystem::path& /*path*/) {
    importing::fail_without_otf2();
}

}  // namespace parscope::exporting
