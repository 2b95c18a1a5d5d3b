#include "record/runtime/unwind/modules.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <filesystem>

#include "record/runtime/unwind/loader.hpp"

namespace parscope::runtime {
namespace {

namespace fs = std::filesystem;

CodeAddress locate(const void* address) { return locate_code(reinterpret_cast<uintptr_t>(address)); }
const Module& module_of(CodeAddress address) { return *module_by_id(address >> module_shift); }

CodeAddress locate_in(const char* path) {
    void* library = dlopen(path, RTLD_NOW);
    const CodeAddress address = locate(dlsym(library, "call_back"));
    EXPECT_FALSE(forget_unloaded_modules());
    dlclose(library);
    EXPECT_TRUE(forget_unloaded_modules());
    return address;
}

// With the loader's quick look-up, and as on a glibc without it.
class Modules : public testing::TestWithParam<bool> {
    void SetUp() override {
        prepare_modules();
        prepare_loader(GetParam());
    }
};
INSTANTIATE_TEST_SUITE_P(Loaders, Modules, testing::Bool());

TEST_P(Modules, NameTheProgramByItsFile) {
    const Module& program = module_of(locate(reinterpret_cast<void*>(&locate_in)));
    EXPECT_EQ(program.path, fs::canonical("/proc/self/exe"));
    EXPECT_EQ(program.file_size, fs::file_size(program.path));
}

TEST_P(Modules, GiveAddressesAsLinked) {
    void* function = dlsym(RTLD_DEFAULT, "qsort");
    Dl_info info;
    ASSERT_NE(dladdr(function, &info), 0);
    const CodeAddress address = locate(function);
    EXPECT_EQ(address % (uint64_t{1} << module_shift),
              static_cast<char*>(function) - static_cast<char*>(info.dli_fbase));
    EXPECT_STREQ(module_of(address).path, info.dli_fname);
    EXPECT_GT(module_of(address).build_id_size, 0);
}

TEST_P(Modules, IncludeTheVdso) {
    if (getauxval(AT_SYSINFO_EHDR) == 0) GTEST_SKIP() << "the kernel has given none";
    EXPECT_STREQ(module_of(locate_code(getauxval(AT_SYSINFO_EHDR) + 64)).path, "[vdso]");
}

TEST_P(Modules, LeaveCodeInNoFileAsItIs) {
    const int local = 0;
    EXPECT_EQ(locate(&local), reinterpret_cast<uintptr_t>(&local));
    EXPECT_EQ(module_by_id(0), nullptr);
    EXPECT_EQ(module_by_id(max_modules - 1), nullptr);
}

TEST_P(Modules, TellALibraryFromTheOneThatWasInItsPlace) {
    const CodeAddress first = locate_in(FIRST_TWIN);
    const CodeAddress second = locate_in(SECOND_TWIN);
    EXPECT_STREQ(module_of(first).path, FIRST_TWIN);
    EXPECT_STREQ(module_of(second).path, SECOND_TWIN);
    EXPECT_EQ(locate_in(FIRST_TWIN), first);
}

TEST_P(Modules, FindALibraryThatWasLoadedFromAnotherDirectory) {
    const fs::path start = fs::current_path();
    const fs::path twin = fs::canonical(FIRST_TWIN);
    fs::current_path(twin.parent_path());
    void* library = dlopen(("." / twin.filename()).c_str(), RTLD_NOW);
    fs::current_path("/");
    EXPECT_EQ(module_of(locate(dlsym(library, "call_back"))).path, twin);
    fs::current_path(start);
    dlclose(library);
    forget_unloaded_modules();
}

}  // namespace
}  // namespace parscope::runtime
