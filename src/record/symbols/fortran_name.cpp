#include "record/symbols/fortran_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace parscope::symbols {
namespace {

bool is_lower_case_name(std::string_view name) {
    return !name.empty() && name.front() >= 'a' && name.front() <= 'z' &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

std::optional<std::string> in_module(std::string_view name, std::string_view separator) {
    const size_t at = name.find(separator);
    if (at == std::string_view::npos || at + separator.size() == name.size()) return std::nullopt;
    // A submodule's name follows its module's, after a dot. Callers know only the module.
    const std::string_view module = name.substr(0, std::min(at, name.find('.')));
    if (!is_lower_case_name(module)) return std::nullopt;
    return fmt::format("{}::{}", module, name.substr(at + separator.size()));
}

// flang puts a capital before each part: M a module, S a submodule, F a host, P the procedure.
std::optional<std::string> from_flang(std::string_view parts) {
    std::string name;
    while (!parts.empty()) {
        const char kind = parts.front();
        const std::string_view part = parts.substr(1, parts.find_first_of("MSFP", 1) - 1);
        parts.remove_prefix(1 + part.size());
        if (kind == 'F' && part.empty()) continue;  // the main program
        if (!is_lower_case_name(part)) break;
        if (kind == 'P' && parts.empty()) return name.append(part);
        if (kind == 'M' || kind == 'F') name.append(part).append("::");
    }
    return std::nullopt;
}

}  // namespace

std::string fortran_name(std::string_view symbol, const Origin& origin) {
    std::optional<std::string> name;
    if (symbol == "MAIN__" || symbol == "MAIN_" || symbol == "_QQmain") {
        if (!origin.program.empty()) name = origin.program;
    } else if (symbol.starts_with("__")) {
        name = in_module(symbol.substr(2), "_MOD_");
    } else if (symbol.starts_with("_Q")) {
        name = from_flang(symbol.substr(2));
    } else if (symbol.ends_with('_') && !symbol.ends_with("__") && is_lower_case_name(symbol)) {
        const std::string_view bare = symbol.substr(0, symbol.size() - 1);
        name = in_module(bare, "_mp_");
        if (!name && origin.fortran) name = bare;
    }
    return name ? *name : std::string(symbol);
}

}  // namespace parscope::symbols
