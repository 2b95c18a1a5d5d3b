// The counts are leading terms. Those of eigenvalues and singular values assume the usual number of iterations.
#include "record/probes/math/routine.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace parscope::math {
namespace {

using P = const Problem&;

double cube(double n) { return n * n * n; }
double min_side(P p) { return std::min(p.m, p.n); }
double max_side(P p) { return std::max(p.m, p.n); }
double order(P p) { return p.side == 'L' ? p.m : p.n; }  // of the matrix that is applied from that side
bool wants_vectors(P p) { return p.job != 'N' || p.second_job != 'N'; }
double vectors(P p) { return p.job == 'N' ? 0 : p.chosen < 0 ? p.n : std::min(p.chosen, p.n); }

double none(P /*problem*/) { return 0; }

template <int times>
double n1(P p) {
    return times * p.n;
}
template <int times>
double n2(P p) {
    return times * p.n * p.n;
}
template <int thirds>
double n3(P p) {
    return thirds * cube(p.n) / 3;
}
template <int times>
double n2k(P p) {
    return times * p.n * p.n * p.k;
}
template <int times>
double sided(P p) {
    return times * p.m * p.n * order(p);
}

double mn(P p) { return 2 * p.m * p.n; }
double mnk(P p) { return 2 * p.m * p.n * p.k; }
double band(P p) { return 2 * min_side(p) * (p.above + p.below + 1); }
double half_band(P p) { return p.n * (2 * p.above + 1); }
double symmetric_band(P p) { return 2 * half_band(p); }

double lu(P p) { return min_side(p) * min_side(p) * (max_side(p) - min_side(p) / 3); }
double lu_and_solve(P p) { return n3<2>(p) + n2k<2>(p); }
double cholesky_and_solve(P p) { return n3<1>(p) + n2k<2>(p); }
double band_lu(P p) { return 2 * p.n * p.below * (p.below + p.above); }
double band_solve(P p) { return 2 * p.n * p.k * (2 * p.below + p.above); }
double band_lu_and_solve(P p) { return band_lu(p) + band_solve(p); }
double band_cholesky(P p) { return p.n * p.above * p.above; }
double band_cholesky_solve(P p) { return 4 * p.n * p.above * p.k; }
double band_cholesky_and_solve(P p) { return band_cholesky(p) + band_cholesky_solve(p); }

template <int times>
double tridiagonal(P p) {
    return times * p.n * p.k;
}

double qr(P p) { return 2 * lu(p); }
double bidiagonal(P p) { return 4 * lu(p); }
double form_q(P p) { return 4 * p.m * p.n * p.k - 2 * (p.m + p.n) * p.k * p.k + 4 * cube(p.k) / 3; }
double apply_q(P p) { return 4 * p.m * p.n * p.k - 2 * (p.side == 'L' ? p.n : p.m) * p.k * p.k; }
double least_squares(P p) { return qr(p) + p.k * min_side(p) * (4 * max_side(p) - min_side(p)); }

double by_rotations(P p) { return p.job == 'N' ? n3<4>(p) : n3<27>(p); }
double by_division(P p) { return p.job == 'N' ? n3<4>(p) : n3<14>(p); }
double by_selection(P p) { return n3<4>(p) + 2 * p.n * p.n * vectors(p); }

// Cholesky's factor, the reduction to a standard problem, and the way back.
template <double (*standard)(P)>
double generalised(P p) {
    return n3<4>(p) + standard(p) + p.n * p.n * vectors(p);
}

double unsymmetric(P p) { return (wants_vectors(p) ? 25 : 10) * cube(p.n); }
double unsymmetric_pair(P p) { return (wants_vectors(p) ? 66 : 30) * cube(p.n); }

// The cheaper of the ways with and without a QR factorisation first.
double singular(P p) {
    const double m = max_side(p);
    const double n = min_side(p);
    if (!wants_vectors(p)) return std::min(bidiagonal(p), 2 * m * n * n + 2 * cube(n));
    if (p.job == 'A' || p.second_job == 'A') return 4 * m * m * n + std::min(8 * m * n * n + 9 * cube(n), 22 * cube(n));
    return std::min(14 * m * n * n + 8 * cube(n), 6 * m * n * n + 20 * cube(n));
}

double least_squares_by_svd(P p) { return singular({.m = p.m, .n = p.n}) + 4 * p.m * p.n * p.k; }

using enum Task;
constexpr std::string_view all = "sdcz";
constexpr std::string_view real = "sd";
constexpr std::string_view complex = "cz";

constexpr Routine level_1(std::string_view name, std::string_view letters, double (*operations)(P),
                          uint8_t factor = 4) {
    return {name, letters, other, "n", operations, factor, Routine::vector};
}

constexpr Routine lapack(std::string_view name, std::string_view letters, Task task, std::string_view arguments,
                         double (*operations)(P)) {
    return {name, letters, task, arguments, operations, 4, Routine::lapack};
}

constexpr Routine iterative(std::string_view name, std::string_view letters, std::string_view arguments,
                            double (*operations)(P)) {
    return {name, letters, factorise, arguments, operations, 4, Routine::iterative};
}

constexpr Routine listed[] = {
    level_1("?axpy", all, n1<2>),
    level_1("?axpby", all, n1<3>, 5),
    level_1("?copy", all, none),
    level_1("?swap", all, none),
    level_1("?scal", all, n1<1>, 6),
    level_1("csscal", "c", n1<1>, 2),
    level_1("zdscal", "z", n1<1>, 2),
    level_1("?dot", real, n1<2>),
    level_1("?dotc", complex, n1<2>),
    level_1("?dotu", complex, n1<2>),
    level_1("dsdot", "d", n1<2>),
    level_1("sdsdot", "s", n1<2>),
    level_1("?nrm2", real, n1<2>),
    level_1("scnrm2", "c", n1<2>, 2),
    level_1("dznrm2", "z", n1<2>, 2),
    level_1("?asum", real, n1<1>),
    level_1("scasum", "c", n1<1>, 2),
    level_1("dzasum", "z", n1<1>, 2),
    level_1("i?amax", all, none),
    level_1("?rot", real, n1<6>),
    level_1("?rotm", real, n1<6>),
    level_1("csrot", "c", n1<6>, 2),
    level_1("zdrot", "z", n1<6>, 2),

    {"?gemv", all, other, ".mn", mn},
    {"?gbmv", all, other, ".mnba", band},
    {"?symv", real, other, ".n", n2<2>},
    {"?hemv", complex, other, ".n", n2<2>},
    {"?spmv", real, other, ".n", n2<2>},
    {"?hpmv", complex, other, ".n", n2<2>},
    {"?sbmv", real, other, ".na", symmetric_band},
    {"?hbmv", complex, other, ".na", symmetric_band},
    {"?trmv", all, other, "...n", n2<1>},
    {"?tpmv", all, other, "...n", n2<1>},
    {"?tbmv", all, other, "...na", half_band},
    {"?trsv", all, solve, "...n", n2<1>},
    {"?tpsv", all, solve, "...n", n2<1>},
    {"?tbsv", all, solve, "...na", half_band},
    {"?ger", real, other, "mn", mn},
    {"?gerc", complex, other, "mn", mn},
    {"?geru", complex, other, "mn", mn},
    {"?syr", real, other, ".n", n2<1>},
    {"?her", complex, other, ".n", n2<1>},
    {"?spr", real, other, ".n", n2<1>},
    {"?hpr", complex, other, ".n", n2<1>},
    {"?syr2", real, other, ".n", n2<2>},
    {"?her2", complex, other, ".n", n2<2>},
    {"?spr2", real, other, ".n", n2<2>},
    {"?hpr2", complex, other, ".n", n2<2>},

    {"?gemm", all, multiply, "..mnk", mnk},
    {"?gemm3m", complex, multiply, "..mnk", mnk},
    {"?gemmt", all, multiply, "...nk", n2k<1>},
    {"?gemmtr", all, multiply, "...nk", n2k<1>},
    {"?symm", all, multiply, "s.mn", sided<2>},
    {"?hemm", complex, multiply, "s.mn", sided<2>},
    {"?syrk", all, multiply, "..nk", n2k<1>},
    {"?herk", complex, multiply, "..nk", n2k<1>},
    {"?syr2k", all, multiply, "..nk", n2k<2>},
    {"?her2k", complex, multiply, "..nk", n2k<2>},
    {"?trmm", all, multiply, "s...mn", sided<1>},
    {"?trsm", all, solve, "s...mn", sided<1>},

    lapack("?getrf", all, factorise, "mn", lu),
    lapack("?getrf2", all, factorise, "mn", lu),
    lapack("?getf2", all, factorise, "mn", lu),
    lapack("?getrs", all, solve, ".nk", n2k<2>),
    lapack("?getri", all, other, "n....w", n3<4>),
    lapack("?gesv", all, factorise, "nk", lu_and_solve),
    lapack("?gbtrf", all, factorise, "mnba", band_lu),
    lapack("?gbtrs", all, solve, ".nbak", band_solve),
    lapack("?gbsv", all, factorise, "nbak", band_lu_and_solve),
    lapack("?gtsv", all, factorise, "nk", tridiagonal<8>),
    lapack("?gttrs", all, solve, ".nk", tridiagonal<7>),
    lapack("?ptsv", all, factorise, "nk", tridiagonal<8>),
    lapack("?potrf", all, factorise, ".n", n3<1>),
    lapack("?potrf2", all, factorise, ".n", n3<1>),
    lapack("?potf2", all, factorise, ".n", n3<1>),
    lapack("?potrs", all, solve, ".nk", n2k<2>),
    lapack("?potri", all, other, ".n", n3<2>),
    lapack("?posv", all, factorise, ".nk", cholesky_and_solve),
    lapack("?pptrf", all, factorise, ".n", n3<1>),
    lapack("?pptrs", all, solve, ".nk", n2k<2>),
    lapack("?ppsv", all, factorise, ".nk", cholesky_and_solve),
    lapack("?pbtrf", all, factorise, ".na", band_cholesky),
    lapack("?pbtrs", all, solve, ".nak", band_cholesky_solve),
    lapack("?pbsv", all, factorise, ".nak", band_cholesky_and_solve),
    lapack("?sytrf", all, factorise, ".n....w", n3<1>),
    lapack("?hetrf", complex, factorise, ".n....w", n3<1>),
    lapack("?sytrs", all, solve, ".nk", n2k<2>),
    lapack("?hetrs", complex, solve, ".nk", n2k<2>),
    lapack("?sytri", all, other, ".n", n3<2>),
    lapack("?hetri", complex, other, ".n", n3<2>),
    lapack("?sysv", all, factorise, ".nk......w", cholesky_and_solve),
    lapack("?hesv", complex, factorise, ".nk......w", cholesky_and_solve),
    lapack("?trtrs", all, solve, "...nk", n2k<1>),
    lapack("?trtri", all, other, "..n", n3<1>),
    lapack("?lauum", all, multiply, ".n", n3<1>),

    lapack("?geqrf", all, factorise, "mn....w", qr),
    lapack("?gelqf", all, factorise, "mn....w", qr),
    lapack("?geqlf", all, factorise, "mn....w", qr),
    lapack("?gerqf", all, factorise, "mn....w", qr),
    lapack("?geqp3", all, factorise, "mn.....w", qr),
    lapack("?geqrt", all, factorise, "mn", qr),
    lapack("?orgqr", real, factorise, "mnk....w", form_q),
    lapack("?ungqr", complex, factorise, "mnk....w", form_q),
    lapack("?orglq", real, factorise, "mnk....w", form_q),
    lapack("?unglq", complex, factorise, "mnk....w", form_q),
    lapack("?ormqr", real, multiply, "s.mnk......w", apply_q),
    lapack("?unmqr", complex, multiply, "s.mnk......w", apply_q),
    lapack("?ormlq", real, multiply, "s.mnk......w", apply_q),
    lapack("?unmlq", complex, multiply, "s.mnk......w", apply_q),
    lapack("?gels", all, factorise, ".mnk.....w", least_squares),
    lapack("?gelsy", all, factorise, "mnk.....f..w", least_squares),
    lapack("?sytrd", real, factorise, ".n......w", n3<4>),
    lapack("?hetrd", complex, factorise, ".n......w", n3<4>),
    lapack("?sygst", real, factorise, "..n", n3<3>),
    lapack("?hegst", complex, factorise, "..n", n3<3>),
    lapack("?gehrd", all, factorise, "n......w", n3<10>),
    lapack("?gebrd", all, factorise, "mn.......w", bidiagonal),

    iterative("?syev", real, "j.n....w", by_rotations),
    iterative("?heev", complex, "j.n....w", by_rotations),
    iterative("?spev", real, "j.n", by_rotations),
    iterative("?hpev", complex, "j.n", by_rotations),
    iterative("?syevd", real, "j.n....w.w", by_division),
    iterative("?heevd", complex, "j.n....w.w.w", by_division),
    iterative("?syevx", real, "jr.n..ffluf.....w", by_selection),
    iterative("?heevx", complex, "jr.n..ffluf.....w", by_selection),
    iterative("?syevr", real, "jr.n..ffluf......w.w", by_selection),
    iterative("?heevr", complex, "jr.n..ffluf......w.w.w", by_selection),
    iterative("?sygv", real, ".j.n......w", generalised<by_rotations>),
    iterative("?hegv", complex, ".j.n......w", generalised<by_rotations>),
    iterative("?sygvd", real, ".j.n......w.w", generalised<by_division>),
    iterative("?hegvd", complex, ".j.n......w.w.w", generalised<by_division>),
    iterative("?sygvx", real, ".jr.n....ffluf.....w", generalised<by_selection>),
    iterative("?hegvx", complex, ".jr.n....ffluf.....w", generalised<by_selection>),
    iterative("?geev", real, "jJn.........w", unsymmetric),
    iterative("?geev", complex, "jJn........w", unsymmetric),
    iterative("?gees", real, "j..n........w", unsymmetric),
    iterative("?gees", complex, "j..n.......w", unsymmetric),
    iterative("?ggev", real, "jJn............w", unsymmetric_pair),
    iterative("?ggev", complex, "jJn...........w", unsymmetric_pair),
    iterative("?gesvd", all, "jJmn........w", singular),
    iterative("?gesdd", all, "jmn........w", singular),
    iterative("?gelsd", all, "mnk.....f..w", least_squares_by_svd),
    iterative("?gelss", all, "mnk.....f..w", least_squares_by_svd),
};

// Every name that a process imports is looked up, so names are compared as numbers.
constexpr uint64_t packed(std::string_view name) {
    uint64_t number = 0;
    for (const char letter : name) number = number << 8 | static_cast<unsigned char>(letter);
    return number;
}

struct Listing {
    uint64_t name;
    const Routine* routine;
};

constexpr auto by_name = [] {
    std::array<Listing, std::size(listed)> listings{};
    for (size_t i = 0; i < listings.size(); i++) listings[i] = {packed(listed[i].name), &listed[i]};
    std::ranges::sort(listings, {}, &Listing::name);
    return listings;
}();

// A name without `?` has one letter, which need not be its first.
NamedRoutine find_packed(uint64_t name, std::optional<char> letter) {
    for (const auto* found = std::ranges::lower_bound(by_name, name, {}, &Listing::name);
         found != by_name.end() && found->name == name; found++) {
        const char meant = letter.value_or(found->routine->letters.front());
        if (found->routine->letters.find(meant) != all.npos) return {found->routine, meant == 'c' || meant == 'z'};
    }
    return {};
}

}  // namespace

NamedRoutine find_routine(std::string_view name) {
    if (name.size() < 4 || name.size() > sizeof(uint64_t)) return {};
    const size_t place = name.starts_with('i') ? 1 : 0;
    const uint64_t to_pattern = static_cast<uint64_t>(static_cast<unsigned char>(name[place] ^ '?'))
                                << 8 * (name.size() - 1 - place);
    const NamedRoutine found = find_packed(packed(name) ^ to_pattern, name[place]);
    return found.routine != nullptr ? found : find_packed(packed(name), std::nullopt);
}

}  // namespace parscope::math
