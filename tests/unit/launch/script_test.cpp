#include "record/channel/script.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace parscope::channel {
namespace {

std::string_view job_name(std::vector<const char*> words) {
    words.push_back(nullptr);
    return name_of_job(words.data());
}

TEST(Script, AProgramIsCalledByItsFile) {
    EXPECT_EQ(job_name({"/opt/lmp", "-in", "x.py"}), "lmp");
    EXPECT_EQ(job_name({"pythonic", "x.py"}), "pythonic");
    EXPECT_EQ(job_name({"./profile", "input"}), "profile");
}

TEST(Script, PythonsOptionsAreNotItsScript) {
    EXPECT_EQ(job_name({"/bin/python3.13t", "-u", "-X", "perf", "-Werror", "-BW", "ignore", "a/x.py", "-m", "y"}),
              "x.py");
    EXPECT_EQ(job_name({"python", "--check-hash-based-pycs", "never", "--", "-x.py"}), "-x.py");
    EXPECT_EQ(job_name({"python", "-Xdev", "app/"}), "app");
    EXPECT_EQ(job_name({"python", "-um", "a.b", "x.py"}), "a.b");
    EXPECT_EQ(job_name({"python", "-ma.b"}), "a.b");
}

TEST(Script, WithoutOneTheInterpreterGivesTheName) {
    for (const char* option : {"-i", "-", "-m", "-X", "-c", "--", "--version", ""})
        EXPECT_EQ(job_name({"python3", option}), "python3") << option;
    EXPECT_EQ(job_name({"python3", "-c", "from mpi4py import MPI", "x.py"}), "python3");
    EXPECT_EQ(job_name({"julia", "-e", "1", "x.jl"}), "julia");
}

TEST(Script, CodeThatOnlyStartsAModuleIsCalledByThat) {
    EXPECT_EQ(job_name({"python", "-c", "from multiprocessing.spawn import spawn_main; spawn_main(pipe_handle=4)"}),
              "multiprocessing.spawn");
    EXPECT_EQ(job_name({"python", "-c", "import sys; from a.b import main;main(4)"}), "a.b");
}

TEST(Script, AModuleThatRunsAnotherIsLookedThrough) {
    EXPECT_EQ(job_name({"python", "-m", "mpi4py", "-rc", "threads=0", "x.py"}), "x.py");
    EXPECT_EQ(job_name({"python", "-m", "mpi4py.futures", "-m", "a.b"}), "a.b");
    EXPECT_EQ(job_name({"python", "-m", "cProfile", "-stime", "-o", "out", "x.py"}), "x.py");
    EXPECT_EQ(job_name({"python", "-m", "mpi4py", "-c", "pass"}), "mpi4py");
    EXPECT_EQ(job_name({"python", "/usr/bin/gpaw", "python", "x.py"}), "x.py");
    EXPECT_EQ(job_name({"gpaw", "info"}), "gpaw");
}

TEST(Script, TorchrunNamesItsJobForTheScriptAndKeepsItsOwnName) {
    EXPECT_EQ(job_name({"torchrun", "--standalone", "--nproc_per_node", "2", "--nnodes=1", "x.py", "y.py"}), "x.py");
    EXPECT_EQ(job_name({"python", "-m", "torch.distributed.run", "--nproc-per-node", "2", "-m", "a.b"}), "a.b");
    EXPECT_EQ(job_name({"torchrun", "--no-python", "python3", "-u", "x.py"}), "x.py");
    const char* const launcher[] = {"python3", "/usr/bin/torchrun", "x.py", nullptr};
    EXPECT_EQ(name_of_process(launcher), "torchrun");
}

TEST(Script, JuliasOptionsAreNotItsScript) {
    EXPECT_EQ(job_name({"julia", "+1.10", "--project", "-t", "4", "-O3", "-L", "first.jl", "--color", "yes", "a/x.jl"}),
              "x.jl");
    EXPECT_EQ(job_name({"julia", "--threads=4", "-m", "Solver"}), "Solver");
}

}  // namespace
}  // namespace parscope::channel
