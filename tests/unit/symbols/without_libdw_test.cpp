#include <gtest/gtest.h>
#include <unistd.h>

#include "record/symbols/live_stacks.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::symbols {
namespace {

TEST(WithoutLibdw, CodeIsShownAsAddresses) {
    Names names({"/opt/app"});
    EXPECT_EQ(names.at(0x1234).front().function, "app+0x1234");
    EXPECT_EQ(names.state(), Names::State::not_built_in);
}

TEST(WithoutLibdw, StacksSayWhatIsMissing) {
    const ProcessStacks stacks = LiveStacks().of(getppid());
    EXPECT_EQ(stacks.error, ENOSYS);
    EXPECT_NE(stacks.reason.find("libdw"), std::string::npos);
}

}  // namespace
}  // namespace parscope::symbols
