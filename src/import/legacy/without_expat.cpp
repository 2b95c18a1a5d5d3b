// What stands in for the reader of PerfSuite's XML in a build without Expat.
#include "error/error.hpp"
#include "import/legacy/perfsuite_file.hpp"

namespace parscope::importing {

std::vector<PerfSuiteReport> read_perfsuite_file(const Input& input) {
    throw Error("this parscope cannot read XML, such as " + input.path.string(),
                "Build it with Expat (Debian: libexpat1-dev).");
}

}  // namespace parscope::importing
