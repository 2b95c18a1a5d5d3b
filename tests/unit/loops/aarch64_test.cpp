// The decoder for AArch64, which runs on any machine. The words are what an assembler makes of the text beside them.
#include <elf.h>
#include <gtest/gtest.h>

#include "record/loops/decode.hpp"
#include "record/loops/describe.hpp"

namespace parscope::loops {
namespace {

using schema::InstructionSet;
using schema::Pattern;
using Words = std::vector<uint32_t>;

constexpr uint64_t code_start = 0x1000;

std::vector<Instruction> decoded(const Words& words, uint32_t sve_bits = 512) {
    const std::string bytes(reinterpret_cast<const char*>(words.data()), 4 * words.size());
    return decode({EM_AARCH64, sve_bits}, code_start, code_start + bytes.size(), [&](uint64_t address, size_t size) {
        return bytes.substr(std::min<uint64_t>(address - code_start, bytes.size()), size);
    });
}

format::DecodedFunction described(const Words& words, uint32_t sve_bits = 512) {
    std::vector<Sampled> sampled;
    for (uint32_t i = 0; i < words.size(); i++) sampled.push_back({LocationId(i), code_start + 4 * i});
    return describe(decoded(words, sve_bits), sampled).function;
}

format::Loop only_loop(const Words& words, uint32_t sve_bits = 512) {
    const std::vector<format::Loop> loops = described(words, sve_bits).loops;
    EXPECT_EQ(loops.size(), 1);
    return loops.at(0);
}

TEST(AArch64, ArithmeticHasItsKindItsWidthAndItsPrecision) {
    using enum Arithmetic;
    const std::vector<std::tuple<const char*, uint32_t, Arithmetic, int, int>> cases{
        {"fadd d0, d1, d2", 0x1e622820, plain, 0, 64},
        {"fnmsub s0, s1, s2, s3", 0x1f228c20, fused, 0, 32},
        {"fsqrt h0, h1", 0x1ee1c020, square_root, 0, 16},
        {"fmul d0, d1, v2.d[1]", 0x5fc29820, plain, 0, 64},
        {"fdiv v0.2d, v1.2d, v2.2d", 0x6e62fc20, division, 128, 64},
        {"fmla v0.4s, v1.4s, v2.s[3]", 0x4fa21820, fused, 128, 32},
        {"fsub v0.2s, v1.2s, v2.2s", 0x0ea2d420, plain, 64, 32},
        {"fmla v0.8h, v1.8h, v2.8h", 0x4e420c20, fused, 128, 16},
        {"frsqrte v0.4s, v1.4s", 0x6ea1d820, square_root, 128, 32},
        {"fcmla v0.2d, v1.2d, v2.2d, 90", 0x6ec2cc20, fused, 128, 64},
        {"fmad z0.d, p1/m, z2.d, z1.d", 0x65e18440, fused, 512, 64},
        {"fdivr z0.s, p0/m, z0.s, z1.s", 0x658c8020, division, 512, 32},
        {"fadda d0, p0, d0, z1.d", 0x65d82020, plain, 512, 64},
        {"fmul z0.h, z1.h, z2.h[7]", 0x647a2020, plain, 512, 16},
        {"fcmgt v0.2d, v1.2d, v2.2d", 0x6ee2e420, none, 0, 0},
        {"add z0.d, z1.d, z2.d", 0x04e20020, none, 0, 0},
        {"scvtf d0, x1", 0x9e620020, none, 0, 0}};
    for (const auto& [text, word, arithmetic, vector_bits, element_bits] : cases) {
        const Instruction one = decoded({word}).at(0);
        EXPECT_EQ(std::tuple(one.arithmetic, int{one.vector_bits}, int{one.element_bits}),
                  std::tuple(arithmetic, vector_bits, element_bits))
            << text;
    }
}

TEST(AArch64, AnAccessHasItsSizeItsDirectionAndTheRegistersThatItChanges) {
    const std::vector<std::tuple<const char*, uint32_t, int, bool, uint32_t>> cases{
        {"ldrsw x1, [x2, w3, sxtw 2]", 0xb8a3d841, 4, false, 0b10},
        {"str q0, [x2], 16", 0x3c810440, 16, true, 0b100},
        {"ldp x0, x1, [x3, -16]!", 0xa9ff0460, 16, false, 0b1011},
        {"ld3 {v0.2d-v2.2d}, [x0], x5", 0x4cc54c00, 48, false, 0b1},
        {"ld1r {v0.4s}, [x0]", 0x4d40c800, 4, false, 0},
        {"swpa x0, x1, [x2]", 0xf8a08041, 8, true, 0b10},
        {"stxr w3, x0, [x2]", 0xc8037c40, 8, true, 0b1000},
        {"ld1sw z0.d, p0/z, [x1, x2, lsl 2]", 0xa4824020, 32, false, 0},
        {"st2d {z0.d, z1.d}, p0, [x1]", 0xe5b0e020, 128, true, 0},
        {"ld1rd z0.d, p0/z, [x1]", 0x85c0e020, 8, false, 0},
        {"prfm pldl1keep, [x0, 64]", 0xf9802000, 0, false, 0},
        {"prfd pldl1keep, p0, [x0]", 0x85c06000, 0, false, 0},
        {"fcvtzs w2, d0", 0x1e780002, 0, false, 0b100}};
    for (const auto& [text, word, bytes, is_written, writes] : cases) {
        const Instruction one = decoded({word}).at(0);
        EXPECT_EQ(std::tuple(int{one.memory.bytes}, one.memory.is_written, static_cast<uint32_t>(one.writes)),
                  std::tuple(bytes, is_written, writes))
            << text;
    }
}

TEST(AArch64, PointersThatAdvanceAsTheyAreUsedAreContiguous) {
    const format::Loop loop = only_loop({
        0xacc10420,  // 1: ldp q0, q1, [x1], 32
        0x4e62cc20,  // fmla v0.2d, v1.2d, v2.2d
        0x3c810400,  // str q0, [x0], 16
        0xf1000442,  // subs x2, x2, 1
        0x54ffff81,  // b.ne 1b
        0xd65f03c0,  // ret
    });
    EXPECT_EQ(std::tuple(loop.vector_bits, loop.is_scalable, loop.fused, loop.instruction_set),
              std::tuple(128, false, 1, InstructionSet::neon));
    EXPECT_EQ(std::tuple(loop.pattern, loop.accesses, loop.loads), std::tuple(Pattern::contiguous, 2, 1));
}

TEST(AArch64, AStepInARegisterIsKnownOnlyIfItHasOneSource) {
    Words words{
        0xd28bb803,  // mov x3, 24000
        0xd503201f,  // nop
        0xfd400001,  // 1: ldr d1, [x0]
        0x8b030000,  // add x0, x0, x3
        0x1e612800,  // fadd d0, d0, d1
        0xb5ffffa0,  // cbnz x0, 1b
    };
    EXPECT_EQ(std::pair(only_loop(words).pattern, only_loop(words).stride_bytes), std::pair(Pattern::strided, 24000UL));
    words.insert(words.begin(), 0xb4000045);  // cbz x5 to the nop
    EXPECT_EQ(std::pair(only_loop(words).pattern, only_loop(words).stride_bytes), std::pair(Pattern::strided, 0UL));
}

TEST(AArch64, AnIndexTimesTheSizeOfAStructureIsAStride) {
    const format::Loop loop = only_loop({
        0x52800904,  // mov w4, 72
        0x9b240023,  // 1: smaddl x3, w1, w4, x0
        0xfd000060,  // str d0, [x3]
        0x11000421,  // add w1, w1, 1
        0x36a7ffa1,  // tbz w1, 20, 1b
    });
    EXPECT_EQ(std::pair(loop.pattern, loop.stride_bytes), std::pair(Pattern::strided, 72UL));
}

TEST(AArch64, APointerIsFollowedThroughTheSecondHalfOfAPair) {
    const format::Loop loop = only_loop({
        0xa9410be1,  // 1: ldp x1, x2, [sp, 16]
        0xfd400040,  // ldr d0, [x2]
        0x91040042,  // add x2, x2, 256
        0xa9010be1,  // stp x1, x2, [sp, 16]
        0x17fffffc,  // b 1b
    });
    EXPECT_EQ(std::pair(loop.pattern, loop.stride_bytes), std::pair(Pattern::strided, 256UL));
}

TEST(AArch64, AStepOfOneVectorIsContiguousAtAnyLengthThatIsKnown) {
    const Words words{
        0x04e0e3e5,  // cntd x5
        0xa5e44020,  // 1: ld1d z0.d, p0/z, [x1, x4, lsl 3]
        0x65e18440,  // fmad z0.d, p1/m, z2.d, z1.d
        0xe5e44000,  // st1d z0.d, p0, [x0, x4, lsl 3]
        0x8b050084,  // add x4, x4, x5
        0x25e31c80,  // whilelo p0.d, x4, x3
        0x54ffff61,  // b.any 1b
    };
    for (const uint32_t bits : {128, 256, 2048}) {
        const format::Loop loop = only_loop(words, bits);
        EXPECT_EQ(std::tuple(loop.vector_bits, loop.is_scalable, loop.pattern, loop.instruction_set),
                  std::tuple(bits, true, Pattern::contiguous, InstructionSet::sve));
    }
    EXPECT_EQ(only_loop(words, 0).pattern, Pattern::untraced);
    EXPECT_EQ(only_loop({words.begin() + 1, words.end()}).pattern, Pattern::untraced);
}

TEST(AArch64, AGatherIsIndirectOnlyIfItsOffsetsAreLoaded) {
    const Words words{
        0xa4844021,  // ld1sw z1.d, p0/z, [x1, x4, lsl 2]
        0xc5e1c000,  // ld1d z0.d, p0/z, [x0, z1.d, lsl 3]
        0x04f0e3e4,  // incd x4
    };
    const format::Loop loaded = only_loop({words[0], words[1], words[2], 0x17fffffd});  // b to the first
    EXPECT_EQ(std::pair(loaded.pattern, loaded.gathers), std::pair(Pattern::indirect, 1U));
    const format::Loop fixed = only_loop({words[0], words[1], words[2], 0x17fffffe});  // b to the second
    EXPECT_EQ(std::pair(fixed.pattern, fixed.gathers), std::pair(Pattern::untraced, 1U));
}

TEST(AArch64, TheCasesOfASwitchAreInItsLoop) {
    const format::Loop loop = only_loop({
        0x100001c1,  // adr x1, 4f
        0xf90007e1,  // str x1, [sp, 8]
        0x7100041f,  // 1: cmp w0, 1
        0x54000049,  // b.ls 2f
        0xd65f03c0,  // ret
        0xf94007e2,  // 2: ldr x2, [sp, 8]
        0x38604842,  // ldrb w2, [x2, w0, uxtw]
        0x100000a3,  // adr x3, 3f
        0x8b228862,  // add x2, x3, w2, sxtb 2
        0xd61f0040,  // br x2
        0x1e611800,  // fdiv d0, d0, d1
        0x17fffff7,  // b 1b
        0xd63f00e0,  // 3: blr x7
        0x17fffff5,  // b 1b
        0x000000fe,  // 4: .byte -2, 0, 0, 0
    });
    EXPECT_EQ(std::pair(loop.divisions, loop.calls), std::pair(1U, 1U));
}

TEST(AArch64, UnoptimisedCodeNeedsNoFramePointer) {
    EXPECT_TRUE(described({
                              0xd10043ff,  // sub sp, sp, 16
                              0xf90007e0,  // str x0, [sp, 8]
                              0xf94007e0,  // 1: ldr x0, [sp, 8]
                              0xd1000400,  // sub x0, x0, 1
                              0xf90007e0,  // str x0, [sp, 8]
                              0xf94007e0,  // ldr x0, [sp, 8]
                              0xb5ffff80,  // cbnz x0, 1b
                              0x910043ff,  // add sp, sp, 16
                              0xd65f03c0,  // ret
                          })
                    .is_unoptimised);
    EXPECT_FALSE(described({
                               0xd10043ff,  // sub sp, sp, 16
                               0xb40000e1,  // cbz x1, 2f
                               0xfc408400,  // 1: ldr d0, [x0], 8
                               0xfd0007e0,  // str d0, [sp, 8]
                               0xfd4007e0,  // ldr d0, [sp, 8]
                               0xfc008440,  // str d0, [x2], 8
                               0xd1000421,  // sub x1, x1, 1
                               0xb5ffff61,  // cbnz x1, 1b
                               0x910043ff,  // 2: add sp, sp, 16
                               0xd65f03c0,  // ret
                           })
                     .is_unoptimised);
}

}  // namespace
}  // namespace parscope::loops
