#include "record/symbols/readable_name.hpp"

#include <gtest/gtest.h>

#include "record/symbols/symbols.hpp"

namespace parscope::symbols {
namespace {

TEST(ReadableName, DropsParametersAndQualifiers) {
    EXPECT_EQ(readable_name("_ZN9LAMMPS_NS9PairLJCut7computeEii"), "LAMMPS_NS::PairLJCut::compute");
    EXPECT_EQ(readable_name("_ZNK4Grid4sizeEv"), "Grid::size");
    EXPECT_EQ(readable_name("_ZN4GridD2Ev"), "Grid::~Grid");
}

TEST(ReadableName, KeepsShortTemplateArgumentsAndDropsTheReturnType) {
    EXPECT_EQ(readable_name("_Z4evalILi1ELi0EEvv"), "eval<1, 0>");
    EXPECT_EQ(readable_name("_ZNSt6vectorISt4pairIidESaIS1_EE5clearEv"), "std::vector<...>::clear");
}

TEST(ReadableName, KeepsOperators) {
    EXPECT_EQ(readable_name("_ZN4GridclEii"), "Grid::operator()");
    EXPECT_EQ(readable_name("_ZlsRSoRK4Grid"), "operator<<");
    EXPECT_EQ(readable_name("_ZltIiEb4GridIT_ES2_"), "operator< <int>");
    EXPECT_EQ(readable_name("_Znwm"), "operator new");
    EXPECT_EQ(readable_name("_ZN4GridpLERKS_"), "Grid::operator+=");
    EXPECT_EQ(readable_name("_ZNK4GridcvbEv"), "Grid::operator bool");
}

TEST(ReadableName, NamesALambdaAfterItsFunction) {
    EXPECT_EQ(readable_name("_ZZ5solveiENKUldE0_clEd"), "solve::{lambda#2}");
}

TEST(ReadableName, NamesClangsLambdasLikeGccs) {
    EXPECT_EQ(readable_name("_ZZ5solveiENK3$_1clEd"), "solve::{lambda#2}");
    EXPECT_EQ(readable_name("_ZZ5solveiENK4$_11clIdEEDaT_"), "solve::{lambda#12}<double>");
    EXPECT_EQ(readable_name("_Z5applyIZ5solveiE3$_0EdT_"), "apply<solve(int)::{lambda#1}>");
    EXPECT_EQ(readable_name("_ZZ5solveiEN3$_24stepEv"), "solve::$_2::step");
    EXPECT_EQ(readable_name("_ZNK7cost$_1clEv"), "cost$_1::operator()");
}

TEST(ReadableName, DropsWhatTheAuthorDidNotWrite) {
    EXPECT_EQ(readable_name("_ZN12_GLOBAL__N_14stepEv"), "step");
    EXPECT_EQ(readable_name("_Z4nameB5cxx11v"), "name");
    EXPECT_EQ(readable_name("_Z4stepv@@GLIBCXX_3.4"), "step");
    EXPECT_EQ(readable_name("_ZThn8_N4Grid4stepEv"), "Grid::step");
}

TEST(ReadableName, CountsACompilersCopiesAsTheFunction) {
    EXPECT_EQ(readable_name("_Z4stepv.cold"), "step");
    EXPECT_EQ(readable_name("step.constprop.0.isra.0"), "step");
    EXPECT_EQ(readable_name("__heat_MOD_relax.part.0"), "heat::relax");
}

TEST(ReadableName, MarksOutlinedOpenMpRegions) {
    EXPECT_EQ(readable_name("_Z5solvei._omp_fn.1"), "solve (OpenMP #1)");
    EXPECT_EQ(readable_name("solve.omp_outlined"), "solve (OpenMP)");
}

TEST(ReadableName, NamesASymbolTooLongForTheDemangler) {
    std::string symbol = "_ZN5Eigen6assignI";
    for (int i = 0; i < 500; i++) symbol += "6Matrix";
    EXPECT_EQ(readable_name(symbol + "EEvv"), "Eigen::assign<...>");
}

TEST(ReadableName, ReadsTheModulesOfEachFortranCompiler) {
    EXPECT_EQ(readable_name("__heat_solver_MOD_relax_grid"), "heat_solver::relax_grid");
    EXPECT_EQ(readable_name("__heat.details_MOD_relax"), "heat::relax");
    EXPECT_EQ(readable_name("heat_solver_mp_relax_grid_"), "heat_solver::relax_grid");
    EXPECT_EQ(readable_name("_QMheat_solverPrelax_grid"), "heat_solver::relax_grid");
}

TEST(ReadableName, DropsAnUnderscoreOnlyInFortran) {
    EXPECT_EQ(readable_name("relax_"), "relax_");
    EXPECT_EQ(readable_name("relax_", {true}), "relax");
    EXPECT_EQ(readable_name("inner.3", {true}), "inner");
    EXPECT_EQ(readable_name("MAIN__", {true, "heat"}), "heat");
}

TEST(ReadableName, LeavesOtherTextUnchanged) {
    for (const char* text : {"", "main", "i", "_Z", "_Zzz", "_Q", "__", "__libc_start_main", "a.out+0x10", "_ZN3"})
        EXPECT_EQ(readable_name(text), text);
}

}  // namespace
}  // namespace parscope::symbols
