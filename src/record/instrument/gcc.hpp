// GCC's headers, in the order that they need. They forbid names that the standard's use, so those come first.
//
// `parscope flags` compiles this folder with the user's own GCC, so it keeps to C++14.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

// clang-format off
#include <gcc-plugin.h>
#include <plugin-version.h>
#include <backend.h>
#include <tree.h>
#include <gimple.h>
#include <cfghooks.h>
#include <tree-pass.h>
#include <stringpool.h>
#include <attribs.h>
#include <alias.h>
#include <calls.h>
#include <cfgloop.h>
#include <cgraph.h>
#include <context.h>
#include <diagnostic-core.h>
#include <fold-const.h>
#include <gimple-iterator.h>
#include <gimple-walk.h>
#include <langhooks.h>
#include <stor-layout.h>
#include <tree-cfg.h>
#include <tree-eh.h>
#include <tree-inline.h>
#include <tree-iterator.h>
#include <varasm.h>
// clang-format on

namespace parscope {

inline bool begins_with(const std::string& text, const std::string& start) {
    return text.compare(0, start.size(), start) == 0;
}

inline std::string name_of(tree declaration) {
    return DECL_NAME(declaration) != nullptr ? IDENTIFIER_POINTER(DECL_NAME(declaration)) : "";
}

inline bool has_attribute(tree function, const char* name) {
    return lookup_attribute(name, DECL_ATTRIBUTES(function)) != nullptr;
}

inline bool is_fortran() { return begins_with(lang_hooks.name, "GNU Fortran"); }

template <class Visit>
void for_each_call(function* routine, Visit visit) {
    basic_block block = nullptr;
    FOR_EACH_BB_FN(block, routine) {
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            if (auto* call = dyn_cast<gcall*>(gsi_stmt(at))) visit(call);
    }
}

// Makes a routine the one that GCC's functions work on.
class Within {
public:
    explicit Within(function* routine) { push_cfun(routine); }
    Within(const Within&) = delete;
    Within& operator=(const Within&) = delete;
    ~Within() { pop_cfun(); }
};

}  // namespace parscope
