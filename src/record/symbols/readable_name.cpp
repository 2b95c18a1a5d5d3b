#include "record/symbols/readable_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "record/symbols/cxx_name.hpp"
#include "record/symbols/fortran_name.hpp"
#include "record/symbols/generated_name.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::symbols {
namespace {

// The words that compilers append, each after a dot, to the name of a function that they copy or split.
constexpr std::array<std::string_view, 14> clone_words{
    "constprop", "isra", "part",   "cold",        "lto_priv", "localalias",   "clone",
    "simdclone", "llvm", "__uniq", "specialized", "_omp_fn",  "omp_outlined", "omp_outlined_debug__"};

std::string_view word_after(std::string_view symbol, size_t dot) {
    return symbol.substr(dot + 1, symbol.find('.', dot + 1) - dot - 1);
}

bool is_number(std::string_view word) {
    return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

size_t suffix_start(std::string_view symbol, bool fortran) {
    if (symbol.starts_with("_Z")) return symbol.find('.');
    // Other dots belong to the name, as in a Fortran submodule's. gfortran numbers contained procedures.
    for (size_t dot = symbol.find('.', 1); dot != std::string_view::npos; dot = symbol.find('.', dot + 1)) {
        const std::string_view word = word_after(symbol, dot);
        if (std::ranges::find(clone_words, word) != clone_words.end() || (fortran && is_number(word))) return dot;
    }
    return std::string_view::npos;
}

std::string openmp_mark(std::string_view suffix) {
    const size_t dot = std::min(suffix.find("._omp_fn"), suffix.find(".omp_outlined"));
    if (dot == std::string_view::npos) return {};
    const size_t next = suffix.find('.', dot + 1);
    const std::string_view number = next == std::string_view::npos ? "" : word_after(suffix, next);
    return is_number(number) ? fmt::format(" (OpenMP #{})", number) : " (OpenMP)";
}

}  // namespace

std::string readable_name(std::string_view symbol, const Origin& origin) {
    if (const std::optional<std::string> name = numba_name(symbol)) return *name;
    const bool mangled = symbol.starts_with("_Z");
    if (mangled) symbol = symbol.substr(0, symbol.find('@'));
    const std::string_view parent = symbol.substr(0, suffix_start(symbol, origin.fortran));
    return (mangled ? cxx_name(parent) : fortran_name(parent, origin)) + openmp_mark(symbol.substr(parent.size()));
}

std::string readable_name(std::string_view symbol) { return readable_name(symbol, {}); }

std::string variable_name(std::string_view symbol, bool fortran) {
    if (symbol == "__BLNK__" || symbol == "_BLNK__") return "/ /";
    // GCC numbers a function's static variables, and its unnamed constants are called C and A.
    const size_t dot = symbol.rfind('.');
    if (dot != std::string_view::npos && dot != 0 && is_number(word_after(symbol, dot))) {
        symbol = symbol.substr(0, dot);
        if (fortran && (symbol == "C" || symbol == "A")) return "(constant)";
        return readable_name(symbol);
    }
    const std::string name = readable_name(symbol, {fortran});
    return symbol.ends_with('_') && name == symbol.substr(0, symbol.size() - 1) ? '/' + name + '/' : name;
}

std::string module_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

}  // namespace parscope::symbols
