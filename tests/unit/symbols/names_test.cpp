#include <dlfcn.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "record/symbols/elf_file.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::symbols {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

std::string sample(const char* name = "sample") { return fmt::format("{}/lib{}.so", SAMPLES, name); }

uint64_t as_linked(const void* address) {
    Dl_info module{};
    dladdr(address, &module);
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(module.dli_fbase);
}

// The address that a sample's `place_` function gives.
uint64_t place(const std::string& name, const std::string& library = sample()) {
    void* function = dlsym(dlopen(library.c_str(), RTLD_NOW), ("place_" + name).c_str());
    if (function == nullptr) throw std::runtime_error(dlerror());
    return as_linked(reinterpret_cast<void* (*)()>(function)());
}

Binary as_loaded(const std::string& path) {
    const auto file = ElfFile::open(path);
    return {path, file->build_id(), file->stamp().size, file->stamp().modified_ns};
}

Strings functions(const std::vector<Frame>& frames) {
    Strings names;
    for (const Frame& frame : frames) names.push_back(frame.function);
    return names;
}

// The comment on the frame's line of source.
std::string remark(const Frame& frame) {
    std::ifstream source(frame.file);
    std::string line;
    for (uint32_t i = 0; i < frame.line; i++) std::getline(source, line);
    const size_t comment = line.find("// ");
    return comment == std::string::npos ? "" : line.substr(comment + 3);
}

class NamesTest : public testing::Test {
protected:
    void SetUp() override {
        std::string pattern = fs::temp_directory_path() / "names-XXXXXX";
        folder = mkdtemp(pattern.data());
        copy = folder / "copy.so";
        debug = folder / "copy.debug";
    }

    void TearDown() override {
        unsetenv("PARSCOPE_DEBUG_PATH");
        fs::remove_all(folder);
    }

    static void objcopy(const std::string& options, const std::string& from, const fs::path& to) {
        fs::create_directories(to.parent_path());
        ASSERT_EQ(std::system(fmt::format("'{}' {} '{}' '{}'", OBJCOPY, options, from, to.string()).c_str()), 0);
    }

    void split_with_link(const std::string& library) {
        objcopy("--only-keep-debug", library, debug);
        objcopy(fmt::format("--strip-all --add-gnu-debuglink='{}'", debug.string()), library, copy);
    }

    void overwrite_in_place(const std::string& with) { std::ofstream(copy) << std::ifstream(with).rdbuf(); }

    Frame in_copy(uint64_t address) { return Names(as_loaded(copy)).at(address).front(); }

    fs::path folder;
    fs::path copy;
    fs::path debug;
};

TEST_F(NamesTest, GivesFunctionFileAndLine) {
    Names names(as_loaded(sample()));
    const std::vector<Frame> frames = names.at(place("member"));
    ASSERT_EQ(functions(frames), Strings{"solver::Grid::relax"});
    EXPECT_EQ(remark(frames[0]), "in relax");
    EXPECT_EQ(names.state(), Names::State::found);
}

TEST_F(NamesTest, InlinedFunctionsComeFirstEachWithItsOwnLine) {
    const std::vector<Frame> frames = Names(as_loaded(sample())).at(place("inlined"));
    ASSERT_EQ(functions(frames), (Strings{"solver::inner", "solver::middle", "solver::outer"}));
    EXPECT_EQ(remark(frames[0]), "in inner");
    EXPECT_EQ(remark(frames[1]), "in middle");
    EXPECT_EQ(remark(frames[2]), "in outer");
}

TEST_F(NamesTest, InlinedFunctionsWithoutLinkageKeepTheirScopes) {
    EXPECT_EQ(functions(Names(as_loaded(sample())).at(place("lambda"))),
              (Strings{"solver::private_step", "solver::with_lambda::{lambda}", "solver::with_lambda"}));
}

TEST_F(NamesTest, FortranIsNamedAsWrittenEvenWhenStripped) {
    const std::string fortran = sample("sample_fortran");
    for (const char* options : {"", "--strip-all"}) {
        objcopy(options, fortran, copy);
        EXPECT_EQ(in_copy(place("in_module", fortran)).function, "heat_solver::relax_grid");
        EXPECT_EQ(in_copy(place("external", fortran)).function, "print_grid");
    }
}

TEST_F(NamesTest, SymbolsAloneGiveNoLine) {
    objcopy("--strip-debug", sample(), copy);
    const Frame frame = in_copy(place("static_late"));
    EXPECT_EQ(frame.function, "two_places");
    EXPECT_EQ(frame.file, "");
    EXPECT_EQ(frame.line, 0);
}

TEST_F(NamesTest, AStrippedFunctionIsOneRowAndNeverItsNeighbour) {
    objcopy("--strip-all", sample(), copy);
    const std::string row = fmt::format("copy.so+{:#x}", place("static_start"));
    EXPECT_EQ(in_copy(place("static_early")).function, row);
    EXPECT_EQ(in_copy(place("static_late")).function, row);
    EXPECT_EQ(in_copy(place("exported")).function, "place_exported");
}

TEST_F(NamesTest, ReadsCompressedDebugInformation) {
    objcopy("--compress-debug-sections=zlib", sample(), copy);
    EXPECT_EQ(remark(in_copy(place("inlined"))), "in inner");
}

TEST_F(NamesTest, FindsADebugFileByBuildId) {
    const std::string id = as_loaded(sample()).build_id;
    const std::string hex = fmt::format("{:02x}", fmt::join(std::vector<uint8_t>(id.begin(), id.end()), ""));
    objcopy("--only-keep-debug", sample(), folder / ".build-id" / hex.substr(0, 2) / (hex.substr(2) + ".debug"));
    objcopy("--strip-all", sample(), copy);
    setenv("PARSCOPE_DEBUG_PATH", folder.c_str(), 1);
    EXPECT_EQ(remark(in_copy(place("member"))), "in relax");
    EXPECT_EQ(in_copy(place("static_late")).function, "two_places");
}

TEST_F(NamesTest, FindsADebugFileByLinkWithOrWithoutABuildId) {
    for (const std::string& library : {sample(), sample("sample_without_id")}) {
        split_with_link(library);
        EXPECT_EQ(remark(in_copy(place("member", library))), "in relax");
    }
}

TEST_F(NamesTest, RefusesTheDebugFileOfAnotherBuild) {
    for (const std::string& library : {sample(), sample("sample_without_id")}) {
        split_with_link(library);
        objcopy("--only-keep-debug", sample("sample_rebuilt"), debug);
        const Frame frame = in_copy(place("static_late", library));
        EXPECT_TRUE(frame.function.starts_with("copy.so+0x")) << frame.function;
        EXPECT_EQ(frame.line, 0);
    }
}

TEST_F(NamesTest, ARebuiltBinaryLendsNoName) {
    for (const std::string& library : {sample(), sample("sample_without_id")}) {
        overwrite_in_place(library);
        const Binary loaded = as_loaded(copy);
        Names opened_before(loaded);
        overwrite_in_place(sample("sample_rebuilt"));
        Names opened_after(loaded);
        for (Names* names : {&opened_before, &opened_after}) {
            EXPECT_EQ(functions(names->at(place("member", library))), Strings{"copy.so (changed since it was loaded)"});
            EXPECT_EQ(names->state(), Names::State::changed);
        }
    }
}

TEST_F(NamesTest, KeepsTheNamesOfABinaryThatIsReplacedLater) {
    fs::copy(sample(), copy);
    Names names(as_loaded(copy));
    fs::remove(copy);
    fs::copy(sample("sample_rebuilt"), copy);
    EXPECT_EQ(remark(names.at(place("member")).front()), "in relax");
}

TEST_F(NamesTest, KeepsWhatItReadOfABinaryThatIsTruncatedLater) {
    fs::copy(sample(), copy);
    Names names(as_loaded(copy));
    names.at(place("exported"));
    fs::resize_file(copy, 0);
    EXPECT_EQ(remark(names.at(place("inlined")).front()), "in inner");
}

TEST_F(NamesTest, TriesTheOtherPathFirst) {
    Binary moved = as_loaded(sample());
    moved.path = copy;
    EXPECT_EQ(Names(moved, sample()).at(place("exported")).front().function, "place_exported");
}

TEST_F(NamesTest, SaysThatAFileIsMissingAndDoesNotWaitForAPipe) {
    ASSERT_EQ(mkfifo(debug.c_str(), 0600), 0);
    Names absent({copy});
    EXPECT_EQ(functions(absent.at(1)), Strings{"copy.so (file not found)"});
    EXPECT_EQ(absent.state(), Names::State::missing);
    EXPECT_EQ(Names({debug}).state(), Names::State::missing);
}

TEST_F(NamesTest, AnAddressOutsideTheCodeGetsNoFunction) {
    EXPECT_EQ(functions(Names(as_loaded(sample())).at(1ULL << 40)), Strings{"libsample.so (unknown code)"});
}

TEST_F(NamesTest, ChoosesTheAliasThatPeopleKnow) {
    void* function = dlsym(RTLD_DEFAULT, "getpid");
    Dl_info libc{};
    dladdr(function, &libc);
    EXPECT_EQ(Names(as_loaded(libc.dli_fname)).at(as_linked(function)).back().function, "getpid");
}

#ifdef __x86_64__
TEST_F(NamesTest, NamesTheKernelsCode) {
    void* function = dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), "__vdso_clock_gettime");
    if (function == nullptr) GTEST_SKIP() << "this kernel maps no vDSO";
    EXPECT_EQ(Names({"[vdso]"}).at(as_linked(function)).back().function, "clock_gettime");
}
#endif

TEST_F(NamesTest, ADamagedFileStillGivesAnAnswer) {
    const uint64_t address = place("inlined");
    const std::string whole = (std::ostringstream() << std::ifstream(sample()).rdbuf()).str();
    std::mt19937 random(1);
    for (int round = 0; round < 500; round++) {
        std::string bytes = round % 10 == 0 ? whole.substr(0, 1 + random() % whole.size()) : whole;
        for (int i = 0; i < 20; i++) bytes[random() % bytes.size()] = static_cast<char>(random());
        std::ofstream(copy) << bytes;
        EXPECT_NE(in_copy(address).function, "") << "round " << round;
    }
}

}  // namespace
}  // namespace parscope::symbols
