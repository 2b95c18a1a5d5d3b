#include "record/runtime/unwind/unwind.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <random>
#include <thread>
#include <vector>

#include "record/runtime/frame_shape.hpp"
#include "record/runtime/unwind/loader.hpp"

extern "C" {
int recurse(int levels, void (*at_bottom)());
void realign(size_t size, void (*inside)());
void keep_vectors(void (*inside)());
void call_libraries();
void call_without_tables(void (*function)());
void trap_after_pushes();
void trap_under_buffer();
}

namespace parscope::runtime {
namespace {

using Frames = std::vector<CodeAddress>;
constexpr size_t capacity = 256;

// The callers of `take_stack`, as found here and by the compiler's own unwinder.
struct Taken {
    Frames ours;
    Frames expected;
    bool whole = false;
} taken;

void take_stack() {
    CodeAddress frames[capacity];
    StackBounds bounds = own_stack_bounds();
    const Unwound unwound = unwind_here(bounds, frames, capacity, nullptr);
    void* returns[capacity];
    const int count = backtrace(returns, capacity);
    taken = {Frames(frames + 1, frames + unwound.frames), {}, unwound.whole};
    for (int i = 1; i < count; i++) taken.expected.push_back(locate_code(reinterpret_cast<uintptr_t>(returns[i]) - 1));
}

class Handling {
public:
    Handling(int signal, void (*handler)(int, siginfo_t*, void*), int flags = 0) : signal_(signal) {
        struct sigaction action {};
        action.sa_sigaction = handler;
        action.sa_flags = SA_SIGINFO | flags;
        sigaction(signal, &action, &before_);
    }
    ~Handling() { sigaction(signal_, &before_, nullptr); }

private:
    int signal_;
    struct sigaction before_ {};
};

// With the loader's quick look-up, and as on a glibc without it.
class Unwind : public testing::TestWithParam<bool> {
    void SetUp() override {
        prepare_modules();
        prepare_loader(GetParam());
        taken = {};
    }
};
INSTANTIATE_TEST_SUITE_P(Loaders, Unwind, testing::Bool());

TEST_P(Unwind, FindsEveryCallerWithoutFramePointers) {
    for (int from_the_cache = 0; from_the_cache < 2; from_the_cache++) {
        recurse(20, take_stack);
        EXPECT_TRUE(taken.whole);
        EXPECT_GT(taken.ours.size(), 21);
        EXPECT_EQ(taken.ours, taken.expected);
    }
}

TEST_P(Unwind, ReachesTheStartOfAThread) {
    std::thread(recurse, 3, take_stack).join();
    EXPECT_TRUE(taken.whole);
    EXPECT_EQ(taken.ours, taken.expected);
}

TEST_P(Unwind, PassesARealignedFrame) {
    realign(100'000, take_stack);
    EXPECT_TRUE(taken.whole);
    EXPECT_EQ(taken.ours, taken.expected);
}

TEST_P(Unwind, PassesTheLoadersLazyBinding) {
    recurse(0, take_stack);
    const Frames outer(taken.expected.begin() + 2, taken.expected.end());
    void* const library = dlopen(BOUND_LAZILY, RTLD_LAZY);
    ASSERT_NE(library, nullptr);
    // The compiler's unwinder may go astray there.
    reinterpret_cast<int (*)(void (*)())>(dlsym(library, "call_while_binding"))([] {
        CodeAddress frames[capacity];
        StackBounds bounds = own_stack_bounds();
        const Unwound unwound = unwind_here(bounds, frames, capacity, nullptr);
        taken = {Frames(frames, frames + unwound.frames), {}, unwound.whole};
    });
    dlclose(library);
    forget_unloaded_modules();
    EXPECT_TRUE(taken.whole);
    ASSERT_GT(taken.ours.size(), outer.size());
    EXPECT_EQ(Frames(taken.ours.end() - std::ssize(outer), taken.ours.end()), outer);
}

#ifdef __aarch64__
TEST_P(Unwind, PassesAFrameThatHoldsVectorsOfSve) {
    if (arch::vector_length() == 0) GTEST_SKIP() << "this CPU has no SVE";
    keep_vectors(take_stack);
    EXPECT_TRUE(taken.whole);
    EXPECT_EQ(taken.ours, taken.expected);
}
#endif

TEST_P(Unwind, TheShapesOfPlainFramesLeadToTheSameCallers) {
    static Frames by_shapes;
    recurse(20, [] {
        take_stack();
        by_shapes.clear();
        for (Frame frame = callers_frame(); by_shapes.size() < 23;) {
            by_shapes.push_back(locate_code(frame.return_address - 1));
            const FrameShape shape = FrameShape::at(frame.return_address);
            ASSERT_TRUE(shape.is_plain());
            frame = shape.caller_of(frame);
        }
    });
    EXPECT_EQ(by_shapes, Frames(taken.expected.begin() + 1, taken.expected.begin() + 24));
}

TEST_P(Unwind, MarksAStackThatIsTooDeepAsCut) {
    recurse(1000, take_stack);
    EXPECT_FALSE(taken.whole);
    EXPECT_EQ(taken.ours.size(), capacity - 1);
    EXPECT_EQ(taken.ours, taken.expected);
}

TEST_P(Unwind, EndsAfterTheFrameThatItIsToldToStopAt) {
    CodeAddress frames[capacity];
    StackBounds bounds = own_stack_bounds();
    const Unwound unwound = unwind_here(bounds, frames, capacity, [](CodeAddress) { return true; });
    EXPECT_EQ(unwound.frames, 1);
    EXPECT_FALSE(unwound.whole);
}

TEST_P(Unwind, PassesASignalFrameOnAnotherStack) {
    std::vector<char> memory(1 << 17);
    const stack_t other{.ss_sp = memory.data(), .ss_size = memory.size()};
    stack_t before;
    ASSERT_EQ(sigaltstack(&other, &before), 0);
    const Handling handling(
        SIGUSR1, [](int, siginfo_t*, void*) { take_stack(); }, SA_ONSTACK);
    recurse(5, [] { raise(SIGUSR1); });
    sigaltstack(&before, nullptr);
    EXPECT_TRUE(taken.whole);
    ASSERT_EQ(taken.ours.size(), taken.expected.size());
    taken.expected[3]++;  // the interrupted instruction, which is no return address
    EXPECT_EQ(taken.ours, taken.expected);
}

TEST_P(Unwind, TakesTheStartOfACoroutineAsOutermost) {
    std::vector<char> memory(1 << 17);
    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = {.ss_sp = memory.data(), .ss_size = memory.size()};
    coroutine.uc_link = &caller;
    makecontext(
        &coroutine, [] { recurse(2, take_stack); }, 0);
    swapcontext(&caller, &coroutine);
    EXPECT_TRUE(taken.whole);
    EXPECT_GE(taken.ours.size(), 5);
}

TEST_P(Unwind, SurvivesAnyRegistersAndAnyStack) {
    constexpr size_t size = 1 << 16;
    auto* pages = static_cast<char*>(mmap(nullptr, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages + size, size, PROT_READ | PROT_WRITE), 0);
    std::mt19937_64 random(1);
    const auto any_word = [&]() -> uintptr_t {
        switch (random() % 4) {
            case 0: return random();
            case 1: return reinterpret_cast<uintptr_t>(pages) + size - 512 + random() % (size + 1024);
            case 2: return reinterpret_cast<uintptr_t>(&qsort) + random() % 500'000;
            default: return reinterpret_cast<uintptr_t>(&recurse) + random() % 4096;
        }
    };
    std::generate_n(reinterpret_cast<uintptr_t*>(pages + size), size / 8, any_word);
    StackBounds bounds = own_stack_bounds();
    size_t max_depth = 0;
    for (int i = 0; i < 5000; i++) {
        ucontext_t context;
        std::generate_n(reinterpret_cast<uintptr_t*>(&context.uc_mcontext), sizeof context.uc_mcontext / 8, any_word);
        CodeAddress frames[8];
        errno = EDOM;
        const Unwound unwound = unwind_interrupted(context, bounds, frames, 8);
        ASSERT_EQ(errno, EDOM);
        ASSERT_GE(unwound.frames, 1);
        max_depth = std::max(max_depth, unwound.frames);
    }
    EXPECT_GT(max_depth, 2);
    EXPECT_LE(max_depth, 8);
    munmap(pages, 3 * size);
}

#if defined(__x86_64__)
struct Traps {
    StackBounds bounds;
    size_t count = 0;
    size_t cut = 0;
    size_t frames = 0;  // of the last
} traps;

void on_trap(int /*signal*/, siginfo_t* /*info*/, void* context) {
    CodeAddress frames[capacity];
    const Unwound unwound = unwind_interrupted(*static_cast<ucontext_t*>(context), traps.bounds, frames, capacity);
    traps.count++;
    traps.cut += unwound.whole ? 0 : 1;
    traps.frames = unwound.frames;
}

TEST_P(Unwind, IsWholeAtEveryInstruction) {
    traps = {own_stack_bounds()};
    const Handling handling(SIGTRAP, on_trap);
    asm volatile("pushf; orl $0x100, (%%rsp); popf" : : : "memory");  // the trap flag
    realign(64, call_libraries);
    asm volatile("pushf; andl $~0x100, (%%rsp); popf" : : : "memory");
    EXPECT_GT(traps.count, 100);
    EXPECT_EQ(traps.cut, 0);
}

TEST_P(Unwind, FindsTheCallerOfAssemblyWithoutTables) {
    const Handling handling(SIGTRAP, on_trap);
    call_without_tables(take_stack);
    const size_t frames = taken.expected.size() + 1;
    for (const auto function : {trap_after_pushes, trap_under_buffer}) {
        recurse(1000, [] {});  // leaves return addresses all over the stack
        traps = {own_stack_bounds()};
        call_without_tables(function);
        EXPECT_EQ(traps.cut, 0);
        EXPECT_EQ(traps.frames, frames);
    }
}
#endif

}  // namespace
}  // namespace parscope::runtime
