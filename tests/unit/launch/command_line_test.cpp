#include "record/launch/command_line.hpp"

#include <gtest/gtest.h>

namespace parscope::launch {
namespace {

// Each with "!" if parscope may refuse the job for its absence.
std::string programs_in(const Command& command) {
    std::string found;
    for (const Launched& launched : launched_programs(command))
        found += launched.program + (launched.is_certain && launched.is_here ? "! " : " ");
    return found;
}

TEST(CommandLine, AnOptionsValueIsNotTheProgram) {
    EXPECT_EQ(programs_in({"mpirun", "-np", "2", "-x", "sh", "--mca", "btl", "env", "--oversubscribe", "./app", "-np"}),
              "./app! ");
}

TEST(CommandLine, AVariableMayBeOneWordOrTwo) {
    EXPECT_EQ(programs_in({"mpiexec", "-genv", "A=b", "-genv", "C", "d", "-np", "2", "./app"}), "./app! ");
}

TEST(CommandLine, ColonsSeparatePrograms) {
    EXPECT_EQ(programs_in({"/opt/mpiexec.hydra", "-n", "1", "a", "x", ":", "-n", "2", "b"}), "a! b! ");
}

TEST(CommandLine, AProgramThatMayBeElsewhereIsNeverRefused) {
    EXPECT_EQ(programs_in({"mpirun", "--host", "far", "./app"}), "./app ");
    EXPECT_EQ(programs_in({"mpirun", "-wdir", "there", "./app"}), "./app ");
    EXPECT_EQ(programs_in({"srun", "--ntasks=2", "./app"}), "./app ");
}

TEST(CommandLine, AfterAnUnknownOptionTheProgramIsOnlyGuessed) {
    EXPECT_EQ(programs_in({"mpirun", "--novel", "env", "/bin/sh", "script"}), "/bin/sh ");
    EXPECT_EQ(programs_in({"mpirun", "--novel", "value"}), "");
}

TEST(CommandLine, TheHostsOfMpirunRshAreNotItsProgram) {
    EXPECT_EQ(programs_in({"mpirun_rsh", "-ssh", "-np", "2", "n1", "n2", "A=b", "./app", "x"}), "./app ");
    EXPECT_EQ(programs_in({"mpirun_rsh", "-np", "2", "-hostfile", "hosts", "./app", "x"}), "./app ");
    EXPECT_EQ(programs_in({"mpirun_rsh", "-np", "9", "n1", "./app"}), "");
}

TEST(CommandLine, OnlySrunsOptionQTakesAValue) {
    EXPECT_EQ(programs_in({"srun", "-q", "debug", "./app"}), "./app ");
    EXPECT_EQ(programs_in({"mpirun", "-q", "./app", "x"}), "./app! ");
}

}  // namespace
}  // namespace parscope::launch
