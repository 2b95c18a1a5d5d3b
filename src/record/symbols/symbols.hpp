// Addresses to functions and lines.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace parscope::symbols {

// The file that a process had loaded, as that process saw it.
struct Binary {
    std::string path;      // "[vdso]" for the kernel's
    std::string build_id;  // raw bytes; where it is empty, the next two identify the file
    uint64_t size = 0;
    int64_t modified_ns = 0;
};

// What tables give as the module of code that a process has generated.
inline constexpr const char* generated_module = "[generated]";

// For Numba's parallel loops, whose symbols have only a number: "solve (parallel loop 1)".
using LoopNames = std::map<std::string, std::string>;

// One function at an address.
struct Frame {
    std::string function;  // for reading; without a symbol, "MODULE+0xSTART" of the enclosing function
    std::string file;      // empty without debug information
    uint32_t line = 0;     // 0 without debug information
};

// One binary's names. It holds the file open from the start, and lends no name of any file but the one described.
// Nothing here throws for a missing, foreign or damaged file.
class Names {
public:
    enum class State { found, missing, changed, not_built_in };

    // Quick: symbols and debug information are read by the first `at`. `also_at` is another path to try first.
    explicit Names(Binary binary, const std::string& also_at = {});
    Names(const Names&) = delete;
    Names& operator=(const Names&) = delete;
    ~Names();

    // For a reader, on any machine. Null unless a separate debug file has the binary's build ID, and has more than the
    // run's nodes would have used. For one thread at a time.
    static std::unique_ptr<Names> from_debug_file(const Binary& binary, bool lacks_names);

    // For an object that `link_as_loaded` has prepared. `loops` must outlive it.
    static std::unique_ptr<Names> of_generated(std::vector<char> object, const LoopNames& loops);

    // The function that holds `address` (as linked, so less the load bias), then those that it was inlined into.
    // Never empty. The caller has already moved a return address back into its call. For an address of data, the
    // one "function" is the variable.
    std::vector<Frame> at(uint64_t address);

    // The start and the end of the symbol that holds it, or zeros.
    std::pair<uint64_t, uint64_t> function_at(uint64_t address);

    // The same for any function's machine code, even without a symbol.
    std::pair<uint64_t, uint64_t> code_around(uint64_t address);

    // ELF's number for the binary's processor, or 0.
    int machine();

    // Of one section, or fewer. They come from the binary's path, unless `keep_open` was called before all else.
    std::string bytes_at(uint64_t address, size_t size);
    void keep_open();

    State state() const;

    // Of names that are `from_debug_file`.
    std::string debug_path() const;

    // A guess at the CPU time that the first `at` takes, and 0 after it.
    int64_t expected_reading_ns();

    // Whether the file is no longer at its path.
    bool is_gone() const;

    // Whether it came with the system, and so is likely to outlast the job.
    bool is_the_systems() const;

private:
    struct Files;
    std::unique_ptr<Files> files_;
};

// From now on, debug files are also fetched from the servers in DEBUGINFOD_URLS, if the user has set that. It is called
// before there are threads.
void allow_downloads();

// A C++ or Fortran symbol as its author wrote it, short enough for a table. Other text comes back unchanged.
std::string readable_name(std::string_view symbol);

}  // namespace parscope::symbols
