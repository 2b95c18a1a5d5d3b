#include "record/symbols/compilers.hpp"

#include <gtest/gtest.h>

#include "record/symbols/readable_name.hpp"

namespace parscope::symbols {
namespace {

TEST(Compilers, HaveANameAVersionAndOnlyTheFlagsThatBearOnSpeed) {
    EXPECT_EQ(parse_compiler("GCC: (GNU) 8.5.0 20210514 (Red Hat 8.5.0-4)"), (Compiler{"GCC", "8.5.0", ""}));
    EXPECT_EQ(parse_compiler("GNU Fortran2008 12.2.0 -march=znver3 -g -O3 -fintrinsic-modules-path /usr/lib"),
              (Compiler{"GNU Fortran2008", "12.2.0", "-march=znver3 -O3"}));
    EXPECT_EQ(parse_compiler("Debian clang version 14.0.6 /usr/bin/clang -D KEY=1.5 -O2 secret.c"),
              (Compiler{"Debian clang", "14.0.6", "-O2"}));
    EXPECT_EQ(parse_compiler("Intel(R) oneAPI DPC++/C++ Compiler 2024.0.2 (2024.0.2.20231213)"),
              (Compiler{"Intel(R) oneAPI DPC++/C++ Compiler", "2024.0.2", ""}));
    EXPECT_EQ(parse_compiler("any other comment"), Compiler());
}

TEST(Compilers, OfWhatIsNoBinaryAreNone) {
    for (const char* path : {"/no/such/file", "/etc/passwd", "/"}) EXPECT_TRUE(compilers_of(path).empty());
}

TEST(VariableNames, AreAsTheirAuthorWroteThem) {
    EXPECT_EQ(variable_name("buffer.3", false), "buffer");
    EXPECT_EQ(variable_name("buffer_", false), "buffer_");
    EXPECT_EQ(variable_name("_ZN4gridL4haloE", false), "grid::halo");
    EXPECT_EQ(variable_name("__mesh_MOD_density", true), "mesh::density");
    EXPECT_EQ(variable_name("mesh_mp_density_", true), "mesh::density");
    EXPECT_EQ(variable_name("fields_", true), "/fields/");
    EXPECT_EQ(variable_name("__BLNK__", true), "/ /");
}

}  // namespace
}  // namespace parscope::symbols
