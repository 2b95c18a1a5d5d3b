#include "error/error.hpp"
#include "import/otf2/anchor.hpp"
#include "report/export/traces.hpp"

namespace parscope::interchange {
namespace {

[[noreturn]] void lack_otf2() {
    throw Error("this parscope was built without the OTF2 library",
                "Install it (Debian: libotf2-trace-dev), and build parscope again.");
}

}  // namespace

std::vector<std::string> write_otf2(const TraceSource& /*source*/, const std::filesystem::path& /*path*/) {
    lack_otf2();
}

const Importer otf2_importer{"OTF2", is_part_of_otf2, [](std::span<const Input>, RunBuilder&) { lack_otf2(); }};

}  // namespace parscope::interchange
