#include "analysis/code/python.hpp"

#include <algorithm>

#include "analysis/table/format.hpp"
#include "schema/python.hpp"

namespace parscope::analysis {
namespace {

const std::string& file_of(const model::Code& code, FunctionId function) {
    return code.binaries[code.functions[function].binary].path;
}

// What follows the folder of the standard library, or that of installed packages. Empty for any other file.
std::string_view below_library(std::string_view path) {
    size_t folder = schema::is_installed_package(path) ? path.rfind("-packages/") : path.rfind("/lib/python3.");
    if (folder == std::string_view::npos) folder = path.rfind("/lib64/python3.");
    const size_t slash = folder == std::string_view::npos ? folder : path.find('/', folder + 7);
    return slash == std::string_view::npos ? "" : path.substr(slash + 1);
}

}  // namespace

bool is_python_toolbox(const model::Code& code, FunctionId function) {
    const std::string& path = file_of(code, function);
    if (schema::is_installed_package(path))
        return table::starts_with_any(
            below_library(path), {"numpy/", "numpy.libs/", "scipy/", "scipy.libs/", "pandas/", "numba/", "mpi4py/"});
    return code.is_python(function) &&
           (!below_library(path).empty() || path == schema::import_module || path == schema::interpreter_module ||
            table::starts_with_any(path, {"<frozen ", "<__array_function__"}));
}

bool is_in_python_package(const model::Code& code, FunctionId function) {
    return schema::is_installed_package(file_of(code, function));
}

bool is_users_python(const model::Code& code, FunctionId function) {
    return code.is_python(function) && !is_in_python_package(code, function) && !is_python_toolbox(code, function);
}

bool is_library_file(std::string_view path) { return !below_library(path).empty() || path.starts_with("<frozen "); }

bool begins_worker(std::string_view function, std::string_view file) {
    return function.ends_with("_bootstrap") && file.ends_with("/multiprocessing/process.py");
}

size_t frames_starting_worker(const model::Code& code, std::span<const FunctionId> functions) {
    constexpr size_t most = 3;  // `_bootstrap`, `run` and the process's target
    if (functions.empty() || !begins_worker(code.name_of(functions[0]), file_of(code, functions[0]))) return 0;
    const auto users = std::ranges::find_if(functions, [&](FunctionId each) { return is_users_python(code, each); });
    return users != functions.end() ? users - functions.begin() : std::min(most, functions.size() - 1);
}

bool is_comprehension(const model::Code& code, FunctionId function) {
    const std::string& name = code.name_of(function);
    return code.is_python(function) && (name.ends_with("comp>") || name.ends_with("<genexpr>"));
}

std::string import_name(std::string_view path, bool is_top) {
    std::string name(below_library(path));
    if (name.empty())
        name = path.starts_with("<frozen ") ? path.substr(8, path.size() - 9) : table::base_name(std::string(path));
    name.erase(std::min({name.find('.'), name.find("/__init__"), is_top ? name.find('/') : name.size(), name.size()}));
    std::ranges::replace(name, '/', '.');
    return name;
}

size_t find_import(const model::Code& code, std::span<const FunctionId> functions) {
    for (size_t i = 0; i < functions.size() && code.importing != 0; i++)
        if (functions[i] == code.importing && (i + 1 == functions.size() || !is_users_python(code, functions[i + 1])))
            return i;
    return functions.size();
}

bool pickles(const format::Site& site) { return !site.method.empty() && site.method == table::lower_case(site.method); }

}  // namespace parscope::analysis
