#include "record/launch/slurm.hpp"

#include <gtest/gtest.h>

namespace parscope::launch {
namespace {

// As srun is to be called, where the user has preloaded a library of their own.
Command with_settings_added(const Command& command) {
    const Settings settings{{"TEST_PRELOAD", "ours", Setting::Way::put_first}, {"TEST_LIST", "a,b"}, {"TEST_NONE", ""}};
    setenv("TEST_PRELOAD", "theirs", 1);
    apply(settings);
    return pass_through_srun(settings, command);
}

TEST(Srun, WhatTheUserDropsStaysDropped) {
    EXPECT_EQ(with_settings_added({"srun", "--export=none", "./app"})[1],
              "--export=TEST_PRELOAD=ours,TEST_LIST,PARSCOPE_HIDDEN=TEST_PRELOAD:TEST_LIST");
    EXPECT_EQ(with_settings_added({"srun", "--export", "A=1", "./app"})[2],
              "A=1,TEST_PRELOAD=ours,TEST_LIST,PARSCOPE_HIDDEN=TEST_PRELOAD:TEST_LIST");
}

TEST(Srun, WhatTheUserPassesOnIsKept) {
    EXPECT_EQ(with_settings_added({"srun", "--export=ALL", "./app"})[1], "--export=ALL");
    EXPECT_EQ(with_settings_added({"srun", "--export=TEST_PRELOAD", "./app"})[1],
              "--export=TEST_PRELOAD,TEST_LIST,PARSCOPE_HIDDEN=TEST_LIST");
    EXPECT_EQ(with_settings_added({"srun", "--export=ALL,TEST_PRELOAD=other", "./app"})[1],
              "--export=ALL,TEST_PRELOAD=ours:other");
}

TEST(Srun, TheProgramsOwnArgumentsAreLeftAlone) {
    for (const Command& command :
         {Command{"srun", "-n", "2", "./app", "--export=NONE"}, {"./app", "--export=NONE", "x"}})
        EXPECT_EQ(with_settings_added(command), command);
}

}  // namespace
}  // namespace parscope::launch
