// The routines of BLAS and LAPACK that are counted, and their nominal operations.
#pragma once

#include <cstdint>
#include <string_view>

namespace parscope::math {

enum class Task : uint8_t { multiply, solve, factorise, fft, other };

// What a call was asked to do. A dimension that its routine lacks is 0.
struct Problem {
    double m = 0;
    double n = 0;
    double k = 0;
    double above = 0;  // diagonals of a band
    double below = 0;
    double chosen = -1;  // eigenvalues, if not all
    char side = 'L';
    char job = 'N';
    char second_job = 'N';
};

struct Routine {
    std::string_view name;     // with `?` for the letter of the precision
    std::string_view letters;  // those that it exists for
    Task task;

    // Its arguments in Fortran, as far as they matter:
    //
    //     m n k  dimensions           a b  diagonals above and below    s  side         j J  jobs
    //     r      range                l u  its first and last index     f  real number  w    size of a workspace
    std::string_view arguments;
    double (*operations)(const Problem&);  // for real numbers
    uint8_t complex_factor = 4;
    enum Kind : uint8_t { vector, matrix, lapack, iterative } kind = matrix;

    bool is_lapack() const { return kind >= lapack; }
};

struct NamedRoutine {
    const Routine* routine = nullptr;
    bool is_complex = false;
};

// By a bare name such as `dgemm`.
NamedRoutine find_routine(std::string_view name);

}  // namespace parscope::math
