#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <complex>

#include "record/probes/math/symbol.hpp"
#include "record/runtime/trampoline.hpp"

namespace parscope {
namespace {

using runtime::Arguments;
using runtime::Trampoline;

template <class Function>
Function* through_trampoline(Function* function, size_t stack_words) {
    const auto handle = [](Trampoline& trampoline, Arguments& arguments) {
        pass_on(trampoline, arguments, trampoline.detail);
    };
    return reinterpret_cast<Function*>(
        runtime::address_for({.handle = handle, .target = reinterpret_cast<void*>(function), .detail = stack_words}));
}

std::complex<double> mixed(long a, double b, long c, long d, float e, long f, long g, long h, long i, long j, long k) {
    return {static_cast<double>(((((((a * 10 + c) * 10 + d) * 10 + f) * 10 + g) * 10 + h) * 10 + i) * 10 + j) * 10 + k,
            b + e};
}

TEST(Trampoline, PassesArgumentsAndResultsWhateverTheirPlace) {
    for (const size_t words : {3, 4, 31})
        EXPECT_EQ(through_trampoline(mixed, words)(1, 0.5, 2, 3, 0.25F, 4, 5, 6, 7, 8, 9),
                  std::complex(123456789.0, 0.75));
}

TEST(Trampoline, LetsExceptionsThrough) {
    EXPECT_THROW(through_trampoline(
                     +[] { throw 1; }, 10)(),
                 int);
}

TEST(Trampoline, HasOneAddress) {
    EXPECT_EQ(through_trampoline(mixed, 3), through_trampoline(mixed, 3));
    EXPECT_NE(through_trampoline(mixed, 3), through_trampoline(mixed, 4));
}

TEST(Trampoline, ReadsNothingBeyondTheTopOfAStack) {
    const size_t page = getpagesize();
    auto* stack = static_cast<char*>(mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(stack, page, PROT_READ);
    for (const size_t left : {0, 2}) {
        Arguments arguments{.stack = reinterpret_cast<runtime::Word*>(stack + page) - left};
        pass_on({.target = reinterpret_cast<void*>(getpid)}, arguments, 26);
        EXPECT_EQ(static_cast<pid_t>(arguments.result()), getpid());
    }
}

std::string sibling_of(std::string_view name) {
    const auto symbol = math::as_algebra(name);
    return symbol ? std::string(symbol->sibling("x").text()) : "none";
}

TEST(Symbols, AreKnownInEachLibrarysSpelling) {
    EXPECT_EQ(sibling_of("dgemm"), "x");
    EXPECT_EQ(sibling_of("izamax_64_"), "x_64_");
    EXPECT_EQ(sibling_of("scipy_cblas_zdotc_sub64_"), "scipy_cblas_x64_");
    EXPECT_EQ(sibling_of("LAPACKE_zheevd_work_64"), "LAPACKE_x_64");
    for (const char* other :
         {"", "_", "i", "d_64_", "dherk_", "qgemm_", "cblas_dgetrf", "LAPACKE_dgemm", "dgemm_batch_"})
        EXPECT_EQ(sibling_of(other), "none") << other;
    for (const char* other : {"fftw_", "fftw_plan_with_nthreads", "fftw_mpi_execute_dft", "dfftw_plan_with_nthreads_"})
        EXPECT_FALSE(math::as_fft(other)) << other;
}

double operations(std::string_view name, const math::Problem& problem) {
    return math::find_routine(name).routine->operations(problem);
}

TEST(Operations, OfADriverAreThoseOfItsSteps) {
    const math::Problem square{.m = 90, .n = 90, .k = 7, .above = 2, .below = 3};
    for (const std::string kind : {"dge", "dpo", "dgb", "dpb", "dpp", "dsy"})
        EXPECT_DOUBLE_EQ(operations(kind + "sv", square),
                         operations(kind + "trf", square) + operations(kind + "trs", square));
    EXPECT_DOUBLE_EQ(operations("dgels", {.m = 50, .n = 20, .k = 3}),
                     operations("dgeqrf", {.m = 50, .n = 20}) + operations("dormqr", {.m = 50, .n = 3, .k = 20}) +
                         operations("dtrtrs", {.n = 20, .k = 3}));
}

TEST(Operations, DoNotChangeWithTransposition) {
    for (const char* name : {"dgetrf", "dgeqrf", "dgebrd", "dgesvd"})
        EXPECT_DOUBLE_EQ(operations(name, {.m = 50, .n = 20}), operations(name, {.m = 20, .n = 50}));
}

}  // namespace
}  // namespace parscope
