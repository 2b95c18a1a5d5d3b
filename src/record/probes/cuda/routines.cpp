// Without "_v2", the names of the plain routines are those of cuBLAS's first interface, whose arguments differ.
#include "record/probes/cuda/routines.hpp"

#include <algorithm>

namespace parscope::cuda {
namespace {

using S = const Sizes&;

double nothing(S /*sizes*/) { return 0; }
double two_mn(S s) { return 2 * s.m * s.n; }
double two_mnk(S s) { return 2 * s.m * s.n * s.k; }
double householder(S s) {
    return 2 * std::min(s.m, s.n) * std::min(s.m, s.n) * (std::max(s.m, s.n) - std::min(s.m, s.n) / 3);
}

template <int times>
double by_n(S s) {
    return times * s.n;
}
template <int times>
double by_n2(S s) {
    return times * s.n * s.n;
}
template <int thirds>
double by_n3(S s) {
    return thirds * s.n * s.n * s.n / 3;
}
template <int times>
double by_n2k(S s) {
    return times * s.n * s.n * s.k;
}
template <int times>
double from_side(S s) {
    return times * s.m * s.n * (s.is_from_left ? s.m : s.n);
}

constexpr std::string_view multiply = "matrix multiply";
constexpr std::string_view solve = "triangular solve";
constexpr std::string_view factorise = "factorisation";
constexpr std::string_view other = "other";

// cublasLtMatmul's sizes are in the descriptions of its matrices.
constexpr Routine routines[] = {
    {"?gemm_v2", "SDCZ", multiply, "..mnk", two_mnk},
    {"?gemm", "H", multiply, "..mnk", two_mnk},
    {"?gemm3m", "CZ", multiply, "..mnk", two_mnk},
    {"?gemmEx", "SC", multiply, "..mnk", two_mnk},
    {"?gemm3mEx", "C", multiply, "..mnk", two_mnk},
    {"?gemmBatched", "HSDCZ", multiply, "..mnk........b", two_mnk},
    {"?gemm3mBatched", "C", multiply, "..mnk........b", two_mnk},
    {"?gemmStridedBatched", "HSDCZ", multiply, "..mnk...........b", two_mnk},
    {"?gemm3mStridedBatched", "C", multiply, "..mnk...........b", two_mnk},
    {"GemmEx", "", multiply, "..mnk..t", two_mnk},
    {"GemmBatchedEx", "", multiply, "..mnk..t........b", two_mnk},
    {"GemmStridedBatchedEx", "", multiply, "..mnk..t...........b", two_mnk},
    {"LtMatmul", "", multiply, "", two_mnk},
    {"?syrk_v2", "SDCZ", multiply, "..nk", by_n2k<1>},
    {"?herk_v2", "CZ", multiply, "..nk", by_n2k<1>},
    {"?syrkx", "SDCZ", multiply, "..nk", by_n2k<1>},
    {"?herkx", "CZ", multiply, "..nk", by_n2k<1>},
    {"?syr2k_v2", "SDCZ", multiply, "..nk", by_n2k<2>},
    {"?her2k_v2", "CZ", multiply, "..nk", by_n2k<2>},
    {"?symm_v2", "SDCZ", multiply, "s.mn", from_side<2>},
    {"?hemm_v2", "CZ", multiply, "s.mn", from_side<2>},
    {"?trmm_v2", "SDCZ", multiply, "s...mn", from_side<1>},

    {"?trsm_v2", "SDCZ", solve, "s...mn", from_side<1>},
    {"?trsmBatched", "SDCZ", solve, "s...mn.....b", from_side<1>},
    {"?trsv_v2", "SDCZ", solve, "...n", by_n2<1>},
    {"?getrsBatched", "SDCZ", solve, ".nk......b", by_n2k<2>},
    {"?getrfBatched", "SDCZ", factorise, "n....b", by_n3<2>},
    {"?geqrfBatched", "SDCZ", factorise, "mn....b", householder},

    {"?getriBatched", "SDCZ", other, "n......b", by_n3<4>},
    {"?gemv_v2", "SDCZ", other, ".mn", two_mn},
    {"?gemvBatched", "SDCZ", other, ".mn........b", two_mn},
    {"?gemvStridedBatched", "SDCZ", other, ".mn...........b", two_mn},
    {"?symv_v2", "SDCZ", other, ".n", by_n2<2>},
    {"?hemv_v2", "CZ", other, ".n", by_n2<2>},
    {"?trmv_v2", "SDCZ", other, "...n", by_n2<1>},
    {"?ger_v2", "SD", other, "mn", two_mn},
    {"?geru_v2", "CZ", other, "mn", two_mn},
    {"?gerc_v2", "CZ", other, "mn", two_mn},
    {"?syr_v2", "SDCZ", other, ".n", by_n2<1>},
    {"?her_v2", "CZ", other, ".n", by_n2<1>},
    {"?syr2_v2", "SDCZ", other, ".n", by_n2<2>},
    {"?her2_v2", "CZ", other, ".n", by_n2<2>},
    {"?axpy_v2", "SDCZ", other, "n", by_n<2>},
    {"?dot_v2", "SD", other, "n", by_n<2>},
    {"?dotc_v2", "CZ", other, "n", by_n<2>},
    {"?dotu_v2", "CZ", other, "n", by_n<2>},
    {"?scal_v2", "SDCZ", other, "n", by_n<1>, 6},
    {"?sscal_v2", "C", other, "n", by_n<1>, 2},
    {"?dscal_v2", "Z", other, "n", by_n<1>, 2},
    {"?nrm2_v2", "SD", other, "n", by_n<2>},
    {"?cnrm2_v2", "S", other, "n", by_n<4>},
    {"?znrm2_v2", "D", other, "n", by_n<4>},
    {"?asum_v2", "SD", other, "n", by_n<1>},
    {"?copy_v2", "SDCZ", other, "n", nothing},
    {"?swap_v2", "SDCZ", other, "n", nothing},
    {"AxpyEx", "", other, "n...t", by_n<2>},
    {"DotEx", "", other, "n.t", by_n<2>},
    {"DotcEx", "", other, "n.t", by_n<2>},
    {"Nrm2Ex", "", other, "n.t", by_n<2>, 2},
};

}  // namespace

std::optional<NamedRoutine> find_routine(std::string_view symbol) {
    constexpr std::string_view library = "cublas";
    constexpr std::string_view wide = "_64";
    if (!symbol.starts_with(library)) return std::nullopt;
    symbol.remove_prefix(library.size());
    const bool is_wide = symbol.ends_with(wide);
    if (is_wide) symbol.remove_suffix(wide.size());
    for (const Routine& routine : routines) {
        if (routine.name == symbol) return NamedRoutine{&routine, false, is_wide};
        if (routine.name.size() == symbol.size() && routine.letters.find(symbol[0]) != std::string_view::npos &&
            std::equal(symbol.begin() + 1, symbol.end(), routine.name.begin() + 1))
            return NamedRoutine{&routine, symbol[0] == 'C' || symbol[0] == 'Z', is_wide};
    }
    return std::nullopt;
}

}  // namespace parscope::cuda
