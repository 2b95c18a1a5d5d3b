#include "import/legacy/legacy.hpp"

#include <array>

namespace parscope::interchange {

std::span<const Importer> older_importers() {
    static const std::array importers{gprof_importer, clog2_importer, perfsuite_importer, lam_importer};
    return importers;
}

}  // namespace parscope::interchange
