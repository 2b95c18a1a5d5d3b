#include "fuzz/targets.hpp"

#include <elf.h>

#include <fstream>
#include <sstream>

#include "error/error.hpp"
#include "record/collector/sources/progress_log.hpp"
#include "record/loops/decode.hpp"
#include "record/loops/describe.hpp"
#include "record/symbols/generated_name.hpp"
#include "record/symbols/generated_object.hpp"
#include "record/symbols/perf_map.hpp"

namespace parscope::fuzz {
namespace {

struct Scratch {
    Scratch() {
        std::string name = std::filesystem::temp_directory_path() / "parscope-fuzz-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
        folder = name;
    }

    ~Scratch() {
        std::error_code error;
        remove_all(folder, error);
    }

    std::filesystem::path folder;
};

// The log grows, is cut short, and is written anew.
void parse_progress_log(std::string_view bytes) {
    static const std::vector<collector::ProgressPattern> patterns{collector::ProgressPattern("step ([^ ]+) of (.*)"),
                                                                  collector::ProgressPattern("^ *([0-9.e+-]*)")};
    for (const collector::ProgressPattern& pattern : patterns) {
        collector::ProgressLog log(write_file("log", bytes.substr(0, bytes.size() / 2)), pattern, 0);
        for (const std::string_view next : {bytes, bytes.substr(0, bytes.size() / 4), bytes.substr(bytes.size() / 3)}) {
            log.read(false);
            write_file("log", next);
        }
        log.read(true);
    }
}

Seeds progress_logs() { return {"Starting\nstep 1 of 20\nstep 2.5e0 of 20\r\n   300 0.25 -1.5\rstep 3 of"}; }

void parse_perf_map(std::string_view bytes) {
    symbols::PerfMap map;
    for (const std::string_view next : {bytes.substr(0, bytes.size() / 2), bytes}) map.read(write_file("map", next));
    for (uint64_t address = 0x10; address <= 0x50; address += 0x10) map.at(address);
    symbols::julia_name(bytes);
}

Seeds perf_maps() {
    return {"10 8 JS:*f /a.js:1:2\n0x20 0x8 int A.f(int)\n30 8 py::f:/a.py\n40 8 _ZN1m1fB2v1B1cEx\n",
            "julia_fNOT._1.2"};
}

void parse_registered_object(std::string_view bytes) {
    std::vector<char> object(bytes.begin(), bytes.end());
    symbols::LoopNames loops;
    symbols::link_as_loaded(object, loops);
}

Seeds registered_objects() { return {read_file(PARSCOPE_SMALL_OBJECT)}; }

// The bytes are a function, its jump tables too, and every one is sampled.
void parse_machine_code(std::string_view bytes) {
    const auto read = [&](uint64_t address, size_t size) {
        return std::string(bytes.substr(std::min<uint64_t>(address, bytes.size()), size));
    };
    std::vector<loops::Sampled> sampled;
    for (uint32_t address = 0; address <= bytes.size(); address++) sampled.push_back({LocationId(address), address});
    for (const loops::Processor processor : {loops::Processor{EM_X86_64}, {EM_AARCH64}, {EM_AARCH64, 512}})
        loops::describe(loops::decode(processor, 0, bytes.size(), read), sampled);
}

// Two nested loops with a strided sum, and a loop around a jump table. For AArch64, one with a gather too.
Seeds machine_code() {
    using namespace std::string_literals;
    return {
        "\x48\x89\xfa\x31\xc0\x83\xc0\x01\xf2\x0f\x58\x02\x48\x01\xca\x39\xc6\x75\xf2\x48\x83\xc7\x08\x4d\x39\xc1"
        "\x75\xe4\xc3"s,
        "\x83\xff\x01\x77\x14\x48\x8d\x15\x0e\0\0\0\x48\x63\x04\xba\x48\x01\xd0\xff\xe0\xff\xc7\xeb\xe7\xc3"
        "\xfb\xff\xff\xff\xff\xff\xff\xff"s,
        "\xe5\xe3\xe0\x04\x61\x01\x00\x10\x41\x40\x84\xa4\x00\xc0\xe1\xc5\x84\x00\x05\x8b\xdf\x04\x00\x71\x22\x48"
        "\x66\x38\x83\x00\x00\x10\x62\x88\x22\x8b\x40\x00\x1f\xd6\x06\x1d\xc1\xa8\xe4\xfe\xff\xb5\xff\x00\x00\x00"s};
}

}  // namespace

bool Target::accepts(std::string_view bytes) const {
    for (const auto& entry : std::filesystem::directory_iterator(scratch_folder())) remove_all(entry.path());
    try {
        parse(bytes);
        return true;
    } catch (const Error&) {
        return false;
    }
}

std::vector<Target> all_targets() {
    std::vector<Target> targets = run_targets();
    for (const Target& target : recording_targets()) targets.push_back(target);
    targets.push_back({"progress", parse_progress_log, progress_logs});
    targets.push_back({"perf_map", parse_perf_map, perf_maps});
    targets.push_back({"registered_object", parse_registered_object, registered_objects});
    targets.push_back({"machine_code", parse_machine_code, machine_code});
    return targets;
}

const std::filesystem::path& scratch_folder() {
    static const Scratch scratch;
    return scratch.folder;
}

std::filesystem::path write_file(const std::string& name, std::string_view bytes) {
    std::filesystem::path path = scratch_folder() / name;
    if (!(std::ofstream(path, std::ios::binary) << bytes)) throw std::runtime_error("cannot write " + path.string());
    return path;
}

std::string read_file(const std::filesystem::path& path) {
    std::ostringstream bytes;
    if (!(bytes << std::ifstream(PARSCOPE_TESTS_FOLDER / path, std::ios::binary).rdbuf()))
        throw std::runtime_error("cannot read " + path.string());
    return bytes.str();
}

}  // namespace parscope::fuzz
