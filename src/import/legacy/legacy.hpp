// The files of older tools: gprof, MPE, PerfSuite and LAM/MPI. docs/import.md says what is taken from each.
#pragma once

#include "import/importer.hpp"

namespace parscope::interchange {

extern const Importer gprof_importer;
extern const Importer clog2_importer;
extern const Importer perfsuite_importer;
extern const Importer lam_importer;

std::span<const Importer> older_importers();

}  // namespace parscope::interchange
