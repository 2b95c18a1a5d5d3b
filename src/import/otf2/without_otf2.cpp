// Stands for the importer in a build without the OTF2 library.
#include "error/error.hpp"
#include "import/otf2/anchor.hpp"

namespace parscope::importing {

void fail_without_otf2() {
    throw Error("this parscope was built without the OTF2 library",
                "Install it (Debian: libotf2-trace-dev), and build parscope again.");
}

const Importer otf2_importer{"OTF2", is_part_of_otf2, [](std::span<const Input>, RunBuilder&) { fail_without_otf2(); }};

}  // namespace parscope::importing
