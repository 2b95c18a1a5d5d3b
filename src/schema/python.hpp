// The frames that stand for the interpreter's own work in a Python program's stacks.
#pragma once

#include <string_view>

namespace parscope::schema {

inline constexpr std::string_view import_function = "(import)";
inline constexpr std::string_view import_module = "<importlib>";

// While a thread is in the interpreter and has no Python frame, as when that starts and ends.
inline constexpr std::string_view interpreter_function = "(Python itself)";
inline constexpr std::string_view interpreter_module = "<python>";

// A part of the path of mpi4py's binary.
inline constexpr std::string_view mpi4py_file = "/mpi4py/MPI.";

// Whether a file belongs to a package that has been installed, as by pip, conda or a distribution.
constexpr bool is_installed_package(std::string_view path) {
    return path.find("/site-packages/") != std::string_view::npos ||
           path.find("/dist-packages/") != std::string_view::npos;
}

}  // namespace parscope::schema
