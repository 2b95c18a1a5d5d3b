#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "record/generated/bare_frame.hpp"
#include "record/symbols/generated_name.hpp"
#include "record/symbols/perf_map.hpp"

namespace parscope::symbols {
namespace {

TEST(GeneratedNames, NumbasWrappersHaveTheNameOfTheirFunction) {
    EXPECT_EQ(numba_name("_ZN8__main__12heavy_kernelB2v1B4c8tJEx"), "heavy_kernel");
    EXPECT_EQ(numba_name("_ZN7cpython8__main__12heavy_kernelB2v1B4c8tJEx"), "heavy_kernel");
    EXPECT_EQ(numba_name("cfunc._ZN3pkg4make12_3clocals_3e4implB3v12B4c8tJEx"), "pkg.make.impl");
    EXPECT_EQ(numba_name("__gufunc__._ZN13_3cdynamic_3e26__numba_parfor_gufunc_0x7fB2v8B4c8tJEx"), "parallel loop 8");
    for (const char* other : {"_ZN3foo3barB5cxx11Ev", "_ZN3foo3barEv", "_ZN", "_ZN99xB2v1B", "main"})
        EXPECT_EQ(numba_name(other), std::nullopt) << other;
}

TEST(GeneratedNames, JuliasLoseTheirKindAndNumber) {
    EXPECT_EQ(julia_name("julia_relax!_7"), "relax!");
    EXPECT_EQ(julia_name("jfptr__sortNOT._45756.1"), "_sort!");
    EXPECT_EQ(julia_name("julia_init"), std::nullopt);
}

TEST(GeneratedNames, JuliasOperatorsAndMacrosBelongToTheLineThatUsesThem) {
    std::vector<Frame> frames{{"+;", "float.jl", 495},
                              {"norm;", "/a.jl", 2},
                              {"macro expansion;", "/a.jl", 12},
                              {"macro expansion;", "simdloop.jl", 77},
                              {"#solve#3", "/a.jl", 11}};
    keep_julias_own_frames(frames);
    ASSERT_EQ(frames.size(), 2);
    EXPECT_EQ(std::pair(frames[0].function, frames[0].line), std::pair(std::string("norm"), 2U));
    EXPECT_EQ(std::pair(frames[1].function, frames[1].line), std::pair(std::string("solve"), 12U));
}

TEST(GeneratedNames, PerfMapsOfEachRuntimeAreRead) {
    EXPECT_EQ(frame_in_perf_map("JS:*solve /my work/a.js:12:3").function, "solve");
    EXPECT_EQ(frame_in_perf_map("JS:*solve /my work/a.js:12:3").file, "/my work/a.js");
    EXPECT_EQ(frame_in_perf_map("JS:~ /a.js:1:1").function, "(anonymous at a.js:1:1)");
    EXPECT_EQ(frame_in_perf_map("py::Grid.step:/a.py").function, "Grid.step");
    EXPECT_EQ(frame_in_perf_map("double a.Solver.relax(int, double[])").function, "a.Solver.relax");
    EXPECT_EQ(frame_in_perf_map("StubRoutines (1)").function, "StubRoutines (1)");
}

TEST(PerfMap, ALineCountsFromWhenItWasWholeAndARewrittenMapIsReadAnew) {
    const std::string path = testing::TempDir() + "map" + std::to_string(getpid());
    PerfMap map;
    std::ofstream(path) << "1000 10 old\n0x1008 0x2000 ne";
    ASSERT_TRUE(map.read(path));
    EXPECT_FALSE(map.at(0x2000));
    std::ofstream(path, std::ios::app) << "w\nffffffffffffffff ffffffffffffffff huge\n";
    ASSERT_TRUE(map.read(path));
    EXPECT_EQ(map.at(0x1008, 12).value_or(Frame()).function, "old");
    EXPECT_EQ(map.at(0x1008).value_or(Frame()).function, "new");
    EXPECT_EQ(map.at(0x2000, 12).value_or(Frame()).function, "new");
    std::ofstream(path) << std::string(200'000, 'x') << "\n5000 1 again\n";
    ASSERT_TRUE(map.read(path));
    unlink(path.c_str());
    EXPECT_FALSE(map.at(0x1008));
    EXPECT_EQ(map.at(0x5000).value_or(Frame()).function, "again");
}

// A function at address 0. Its frames are the caller's stack pointer, frame pointer and return address, or else -1.
struct MadeUpAarch64 {
    using Places = std::array<int64_t, 3>;
    static constexpr Places lost{-1, -1, -1};

    bool word(uintptr_t address, uintptr_t& value) const { return memcpy(&value, &code.at(address / 4), 8) != nullptr; }

    static Places places(const std::optional<generated::Aarch64Frame>& frame) {
        return frame ? Places{frame->top, frame->frame_pointer.value_or(-1), frame->return_address.value_or(-1)} : lost;
    }
    Places after(size_t instructions) { return places(generated::Aarch64Code(*this).by_prologue(0, 4 * instructions)); }
    Places before(size_t instruction) { return places(generated::Aarch64Code(*this).by_epilogue(4 * instruction)); }

    std::array<uint32_t, 32> code;
};

TEST(Aarch64Frame, IsReadFromAPrologueOrAnEpilogue) {
    using Places = MadeUpAarch64::Places;
    // cbz; paciasp; sub sp, 64; stp d9, d8, [sp, 16]; stp x30, x19, [sp, 48]; bl; cbnz; ldp x30, x19; add sp; autiasp;
    // ret
    MadeUpAarch64 without_pointer{{0xb4000140, 0xd503233f, 0xd10103ff, 0x6d0123e9, 0xa9034ffe, 0x94000005, 0xb5000080,
                                   0xa9434ffe, 0x910103ff, 0xd50323bf, 0xd65f03c0}};
    EXPECT_EQ(without_pointer.after(2), (Places{0, -1, -1}));
    EXPECT_EQ(without_pointer.after(4), (Places{64, -1, -1}));
    EXPECT_EQ(without_pointer.after(6), (Places{64, -1, 48}));
    EXPECT_EQ(without_pointer.before(6), MadeUpAarch64::lost);
    EXPECT_EQ(without_pointer.before(7), (Places{64, -1, 48}));
    EXPECT_EQ(without_pointer.before(9), (Places{0, -1, -1}));

    // stp x29, x30, [sp, -48]!; str x19; mov x29, sp; sub sp, sp, x8; blr; mov sp, x29; ldp x29, x30, [sp], 48; retaa
    MadeUpAarch64 with_pointer{
        {0xa9bd7bfd, 0xf9000bf3, 0x910003fd, 0xcb2863ff, 0xd63f0060, 0x910003bf, 0xa8c37bfd, 0xd65f0bff}};
    EXPECT_EQ(with_pointer.after(5), (Places{48, 0, 8}));
    EXPECT_EQ(with_pointer.before(5), MadeUpAarch64::lost);
    EXPECT_EQ(with_pointer.before(6), (Places{48, 0, 8}));

    // str x30, [sp, -16]!; sub sp, 8192; sub sp, sp, x8
    MadeUpAarch64 large{{0xf81f0ffe, 0xd1400bff, 0xcb2863ff}};
    EXPECT_EQ(large.after(2), (Places{8208, -1, 8192}));
    EXPECT_EQ(large.after(3), MadeUpAarch64::lost);
}

#ifdef __x86_64__
// A caller's call ends at 16, a function begins at 32, and the stack at 128.
struct MadeUpMemory {
    static constexpr uintptr_t returns_to = 16;
    static constexpr uintptr_t function = 32;
    static constexpr uintptr_t stack = 128;

    MadeUpMemory(std::string_view code, std::initializer_list<uintptr_t> words) {
        bytes[returns_to - 5] = '\xe8';
        std::ranges::copy(code, bytes + function);
        memcpy(bytes + stack, words.begin(), words.size() * sizeof(uintptr_t));
    }
    bool word(uintptr_t address, uintptr_t& value) const {
        return address <= sizeof bytes - sizeof value && memcpy(&value, bytes + address, sizeof value) != nullptr;
    }
    static bool is_code(uintptr_t address) { return address < stack; }

    // Its stack pointer, in words above the function's, and its frame pointer.
    std::pair<uintptr_t, uintptr_t> caller(uintptr_t offset, bool was_interrupted) {
        const generated::Position found = generated::BareFrame({function + offset, stack, 1}, was_interrupted, *this)
                                              .caller_of_function(function, stack)
                                              .value_or(generated::Position{0, stack, 0});
        return {(found.sp - stack) / 8, found.frame_pointer};
    }

    char bytes[256] = {};
};

TEST(BareFrame, ItsSizeIsReadFromItsInstructions) {
    using Found = std::pair<uintptr_t, uintptr_t>;
    // push rbp; push rbx; sub 8; nop; add 16 (of arguments); nop; add 8; pop rbx; pop rbp; ret
    const std::string code = "\x55\x53\x48\x83\xec\x08\x90\x48\x83\xc4\x10\x90\x48\x83\xc4\x08\x5b\x5d\xc3";
    EXPECT_EQ(MadeUpMemory(code, {16}).caller(0, true), Found(1, 1));
    EXPECT_EQ(MadeUpMemory(code, {77, 16}).caller(1, true), Found(2, 77));
    EXPECT_EQ(MadeUpMemory(code, {16, 16, 77, 16}).caller(6, false), Found(4, 77));
    EXPECT_EQ(MadeUpMemory(code, {16, 16, 16, 16, 77, 16}).caller(7, false), Found(6, 77));
    EXPECT_EQ(MadeUpMemory(code, {77, 16}).caller(17, true), Found(2, 77));
    // The frame is made only after a test.
    EXPECT_EQ(MadeUpMemory("\x90" + code, {16, 16, 77, 16}).caller(7, false), Found(4, 77));
    EXPECT_EQ(MadeUpMemory(code, {0, 0, 0, 0}).caller(6, false), Found(0, 0));
}
#endif

}  // namespace
}  // namespace parscope::symbols
