// What the analysis knows of Python programs: whose code a function is, and what an import or mpi4py looks like.
#pragma once

#include <span>

#include "store/model/code.hpp"

namespace parscope::analysis {

// Of the standard library, numpy, scipy, pandas or mpi4py, in Python or native. They are to a Python program what libc
// is to another, and the user looks at their caller.
bool is_python_toolbox(const model::Code& code, FunctionId function);

// Of any installed package, in Python or native.
bool is_in_python_package(const model::Code& code, FunctionId function);

// In Python, and neither installed nor of the standard library.
bool is_users_python(const model::Code& code, FunctionId function);

// Of the standard library or an installed package, by its path alone.
bool is_library_file(std::string_view path);

// Whether a process of `multiprocessing` begins in this function. In a forked one, the callers are its parent's.
bool begins_worker(std::string_view function, std::string_view file);

// How many of a path's outermost functions only start such a process, and run its pool's loop.
size_t frames_starting_worker(const model::Code& code, std::span<const FunctionId> functions);

// A comprehension or a generator expression, which the user takes for a part of the function around it.
bool is_comprehension(const model::Code& code, FunctionId function);

// What `import` calls a file, such as "scipy.stats", or with `is_top` only "scipy".
std::string import_name(std::string_view path, bool is_top);

// The place of the outermost import of a library among a path's functions, outermost first, or else their number. The
// user's own modules may do the program's work as they are imported.
size_t find_import(const model::Code& code, std::span<const FunctionId> functions);

// Those of mpi4py's methods that have no capital send objects.
bool pickles(const format::Site& site);

}  // namespace parscope::analysis
