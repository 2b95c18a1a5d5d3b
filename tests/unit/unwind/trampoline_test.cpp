#include "record/runtime/trampoline.hpp"

#include <gtest/gtest.h>

#include <complex>
#include <vector>

#include "record/runtime/unwind/loader.hpp"
#include "record/runtime/unwind/unwind.hpp"

namespace parscope::runtime {
namespace {

// Some of its arguments are on the stack, and its result is in two registers.
std::complex<double> digits(double real, double imaginary, Word a, Word b, Word c, Word d, Word e, Word f, Word g,
                            Word h, Word i, Word j) {
    Word number = 0;
    for (const Word digit : {a, b, c, d, e, f, g, h, i, j}) number = 10 * number + digit;
    return {real + static_cast<double>(number), imaginary};
}

struct Calls {
    int handled = 0;
    std::vector<Word> shown;
    bool has_whole_stack = false;
} calls;

void count_and_pass_on(Trampoline& trampoline, Arguments& arguments) {
    calls.handled++;
    pass_on(trampoline, arguments, 4);
}

bool takes_if_last_is_9(const Shortcut& /*shortcut*/, const Word* words) {
    calls.shown.clear();
    for (size_t place = 0; place < 10; place++) calls.shown.push_back(words[Shortcut::word_of(place)]);
    CodeAddress frames[64];
    StackBounds bounds = own_stack_bounds();
    calls.has_whole_stack = unwind_here(bounds, frames, std::size(frames), nullptr).whole;
    digits(-1, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);  // it spoils the registers
    return calls.shown.back() == 9;
}

TEST(Trampoline, AShortcutSeesTheArgumentsAndDecidesWhetherTheHandlerDoes) {
    prepare_modules();
    void* const address = address_for({count_and_pass_on, reinterpret_cast<void*>(digits)});
    const auto call = [&](Word last) {
        return reinterpret_cast<decltype(&digits)>(address)(0.5, 7, 1, 0, 2, 3, 4, 5, 6, 7, 8, last);
    };
    EXPECT_EQ(call(9), std::complex(1023456789.5, 7.0));
    EXPECT_EQ(calls.handled, 1);

    set_shortcut(trampoline_at(address), {.takes = takes_if_last_is_9});
    EXPECT_EQ(call(9), std::complex(1023456789.5, 7.0));
    EXPECT_EQ(calls.handled, 1);
    EXPECT_EQ(calls.shown, (std::vector<Word>{1, 0, 2, 3, 4, 5, 6, 7, 8, 9}));
    EXPECT_TRUE(calls.has_whole_stack);

    EXPECT_EQ(call(1), std::complex(1023456781.5, 7.0));
    EXPECT_EQ(calls.handled, 2);
}

}  // namespace
}  // namespace parscope::runtime
