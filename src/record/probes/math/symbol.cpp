#include "record/probes/math/symbol.hpp"

namespace parscope::math {
namespace {

[[gnu::always_inline]] inline bool take_front(std::string_view& name, std::string_view part) {
    if (!name.starts_with(part)) return false;
    name.remove_prefix(part.size());
    return true;
}

[[gnu::always_inline]] inline bool take_back(std::string_view& name, std::string_view part) {
    if (!name.ends_with(part)) return false;
    name.remove_suffix(part.size());
    return true;
}

std::string_view take_ending(std::string_view& name) {
#pragma GCC unroll 8
    for (const std::string_view ending : name_endings)
        if (take_back(name, ending)) return ending;
    return {};
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

}  // namespace

std::optional<AlgebraSymbol> as_algebra(std::string_view name) {
    using enum Interface;
    AlgebraSymbol symbol;
    std::string_view rest = name;
    take_front(rest, vendor_prefixes[0]);
    symbol.interface = take_front(rest, "cblas_") ? cblas : take_front(rest, "LAPACKE_") ? lapacke : fortran;
    symbol.prefix = {name.data(), name.size() - rest.size()};
    symbol.ending = take_ending(rest);
    if (symbol.interface == cblas) take_back(rest, "_sub");
    if (symbol.interface == lapacke && take_back(rest, "_work")) symbol.interface = lapacke_work;
    static_cast<NamedRoutine&>(symbol) = find_routine(rest);
    if (symbol.routine == nullptr) return std::nullopt;
    if (symbol.interface != fortran && (symbol.interface != cblas) != symbol.routine->is_lapack()) return std::nullopt;
    return symbol;
}

std::optional<FftSymbol> as_fft(std::string_view name) {
    FftSymbol symbol;
    std::string_view rest = name;
    symbol.is_fortran = take_front(rest, "dfftw_") || take_front(rest, "sfftw_") || take_front(rest, "lfftw_");
    if (!symbol.is_fortran && !take_front(rest, "fftw_") && !take_front(rest, "fftwf_") &&
        !take_front(rest, "fftwl_") && !take_front(rest, "fftwq_"))
        return std::nullopt;
    symbol.prefix = {name.data(), name.size() - rest.size()};
    if (symbol.is_fortran) symbol.ending = take_ending(rest);
    if (rest == "destroy_plan" || rest == "execute") {
        symbol.action = rest == "execute" ? FftSymbol::execute : FftSymbol::destroy;
        return symbol;
    }
    if (take_front(rest, "execute_")) {
        symbol.action = FftSymbol::execute;
    } else if (!take_front(rest, "plan_")) {
        return std::nullopt;
    }
    if (take_front(rest, "many_")) symbol.form = FftSymbol::many;
    if (take_front(rest, "guru_")) symbol.form = FftSymbol::guru;
    if (take_front(rest, "guru64_")) symbol.form = FftSymbol::guru_64;
    symbol.rank = take_back(rest, "_1d") ? 1 : take_back(rest, "_2d") ? 2 : take_back(rest, "_3d") ? 3 : 0;
    if (symbol.rank != 0) symbol.form = FftSymbol::fixed_rank;
    take_front(rest, "split_");
    symbol.is_real = rest != "dft";
    return is_among(rest, {"dft", "dft_r2c", "dft_c2r", "r2r"}) ? std::optional(symbol) : std::nullopt;
}

}  // namespace parscope::math
