#include "record/instrument/choice.hpp"

#include "record/instrument/resolvers.hpp"

namespace parscope {

Choice choice;

namespace {

// By its whole path, or by any end of it.
bool matches_file(const std::string& pattern, const std::string& file) {
    for (size_t start = 0;; start++) {
        if (fnmatch(pattern.c_str(), file.c_str() + start, 0) == 0) return true;
        start = file.find('/', start);
        if (start == std::string::npos) return false;
    }
}

// With or without what qualifies it.
bool matches_routine(const std::string& pattern, const std::string& routine) {
    for (size_t start = 0;; start += 2) {
        if (pattern == routine.c_str() + start ||
            fnmatch(pattern.c_str(), routine.c_str() + start, is_fortran() ? FNM_CASEFOLD : 0) == 0)
            return true;
        start = routine.find("::", start);
        if (start == std::string::npos) return false;
    }
}

struct Lines {
    std::string file;
    long first = 0;  // 0 if the pattern names none
    long last = 0;
};

Lines lines_in(const std::string& pattern) {
    const size_t colon = pattern.rfind(':');
    if (colon == std::string::npos) return {};
    char* end = nullptr;
    const long first = strtol(pattern.c_str() + colon + 1, &end, 10);
    const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
    return *end == '\0' ? Lines{pattern.substr(0, colon), first, last} : Lines{};
}

bool matches(const std::string& pattern, const Source& source) {
    const Lines lines = lines_in(pattern);
    if (lines.first == 0) return matches_routine(pattern, source.full_name) || matches_file(pattern, source.file);
    return source.line >= lines.first && source.line <= lines.last && matches_file(lines.file, source.file);
}

bool any_matches(const std::vector<std::string>& patterns, const Source& source) {
    return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& one) { return matches(one, source); });
}

// A submodule's routines count as its module's.
std::string full_fortran_name(tree routine) {
    // The body of a routine with an ENTRY is in one called `master.0.NAME`.
    std::string name = name_of(routine).substr(name_of(routine).rfind('.') + 1);
    tree outer = DECL_CONTEXT(routine);
    if (outer != nullptr && TREE_CODE(outer) == FUNCTION_DECL) return full_fortran_name(outer) + "::" + name;
    if (outer == nullptr || TREE_CODE(outer) != NAMESPACE_DECL) return name;
    return name_of(outer).substr(0, name_of(outer).find('.')) + "::" + name;
}

// What the compiler has made, such as the `main` of a Fortran program, or a destructor that also frees.
bool is_made_up(tree function) {
    const std::string name = name_of(function);
    if (is_fortran()) return begins_with(name, "__") || name == "main" || name.find('.') != std::string::npos;
    return (DECL_ARTIFICIAL(function) && name != "operator()") || begins_with(name, "__dt_del");
}

}  // namespace

bool Choice::includes(const Source& source) const {
    return (has_loops || !source.is_loop) && (only.empty() || any_matches(only, source)) &&
           !any_matches(skipped, source);
}

bool Choice::insists_on(const Source& loop) const {
    return has_innermost || std::any_of(only.begin(), only.end(), [&](const std::string& pattern) {
               const Lines lines = lines_in(pattern);
               return lines.first != 0 && lines.first == lines.last && matches(pattern, loop);
           });
}

Source source_of(tree routine) {
    const expanded_location place = expand_location(DECL_SOURCE_LOCATION(routine));
    const std::string name = is_fortran() ? name_of(routine) : lang_hooks.decl_printable_name(routine, 1);
    return {name, is_fortran() ? full_fortran_name(routine) : name, place.file != nullptr ? place.file : "", place.line,
            place.column};
}

bool is_programs(tree function) {
    if (DECL_IN_SYSTEM_HEADER(function) || DECL_BUILT_IN_CLASS(function) != NOT_BUILT_IN) return false;
    if (DECL_ASSEMBLER_NAME_SET_P(function) &&
        begins_with(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(function)), "__parscope_MOD_"))
        return false;
    return !begins_with(name_of(function), "_gfortran_") && !has_attribute(function, "no_instrument_function") &&
           !has_attribute(function, "naked") && !has_attribute(function, "oacc function");
}

bool is_chosen_routine(tree function) {
    return is_programs(function) && !is_made_up(function) && !is_resolver(function) &&
           choice.includes(source_of(function));
}

}  // namespace parscope
