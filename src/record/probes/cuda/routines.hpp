// The routines of cuBLAS that are counted, by their names, and their nominal operations.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace parscope::cuda {

struct Sizes {
    double m = 0;
    double n = 0;
    double k = 0;
    bool is_from_left = true;
};

struct Routine {
    std::string_view name;     // after "cublas", with `?` for the letter of the precision
    std::string_view letters;  // those that it exists for
    std::string_view task;

    // Its arguments after the handle, as far as they matter:
    //
    //     m n k  dimensions    s  side    b  the size of a batch    t  the type of the data
    std::string_view arguments;
    double (*operations)(const Sizes&);  // for real numbers
    uint8_t complex_factor = 4;
};

struct NamedRoutine {
    const Routine* routine;
    bool is_complex;
    bool has_wide_integers;
};

std::optional<NamedRoutine> find_routine(std::string_view symbol);

}  // namespace parscope::cuda
