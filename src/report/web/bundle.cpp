#include "report/web/bundle.hpp"

#include "error/error.hpp"

#ifdef PARSCOPE_BUNDLE
asm(".pushsection .rodata\n"
    "parscope_bundle:\n"
    ".incbin \"" PARSCOPE_BUNDLE
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char parscope_bundle[];
#else
constexpr const char* parscope_bundle = "";
#endif

namespace parscope::web {

std::string_view bundle() { return parscope_bundle; }

void require_bundle() {
    if (bundle().empty())
        throw Error(
            "this parscope was built without its pages, for lack of npm or of a network",
            "Build it again with Node.js and npm (Debian: nodejs, npm), or with a prebuilt web/dist/index.html. "
            "`parscope report` has every table.");
}

}  // namespace parscope::web
