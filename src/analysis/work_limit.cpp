#include "analysis/work_limit.hpp"

#include <cstdlib>

#include "error/error.hpp"

namespace parscope::analysis {

WorkLimit WorkLimit::of_user() {
    const char* text = getenv("PARSCOPE_PATIENCE");
    if (text == nullptr || *text == '\0') return {};
    char* end = nullptr;
    const double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds >= 0))
        throw Error("PARSCOPE_PATIENCE must be a number of seconds, not '" + std::string(text) + "'");
    return {seconds};
}

}  // namespace parscope::analysis
