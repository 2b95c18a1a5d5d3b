// The targets for other tools' files. What is imported must be a sound run.
#include "error/error.hpp"
#include "fuzz/targets.hpp"
#include "import/gprof/gprof.hpp"
#include "store/model/run.hpp"

namespace parscope::fuzz {
namespace {

using namespace importing;

std::filesystem::path import_bytes(const Importer& importer, std::string_view bytes) {
    std::filesystem::path folder = scratch_folder() / "run";
    remove_all(folder);
    const std::filesystem::path file = write_file("recording", bytes);
    import_recording({&importer, 1}, {&file, 1}, folder);
    try {
        if (model::load_run(folder).damaged_files != 0) throw Error("it is damaged");
    } catch (const Error& error) {
        throw std::logic_error(std::string("the imported run is not sound: ") + error.what());
    }
    return folder;
}

// A program that any file fits, with a function every 48 bytes.
void read_with_made_up_program(std::span<const Input> inputs, RunBuilder& run) {
    symbols::Layout layout{.is_relocatable = true, .has_symbols = true, .calls_monstartup = true};
    for (uint64_t start = 0x1000; start < 0x2000; start += 48) layout.functions.push_back({start, start + 48});
    ProfiledProgram program("", layout);
    import_gmon_files(program, {inputs.begin(), inputs.end()}, run);
}

const Importer gmon_importer{"gprof", gprof_importer.recognises, read_with_made_up_program};

Seeds recordings(std::initializer_list<const char*> names) {
    Seeds seeds;
    for (const char* name : names) seeds.push_back(read_file(std::filesystem::path("recordings") / name));
    return seeds;
}

}  // namespace

std::vector<Target> recording_targets() {
    std::vector<Target> targets{{"gprof", [](std::string_view bytes) { import_bytes(gmon_importer, bytes); },
                                 [] { return recordings({"gmon.out"}); }},
                                {"clog2", [](std::string_view bytes) { import_bytes(clog2_importer, bytes); },
                                 [] {
                                     return recordings({"exchange.clog2", "exchange-rank0.clog2"});
                                 }},
                                {"lam", [](std::string_view bytes) { import_bytes(lam_importer, bytes); },
                                 [] { return recordings({"exchange.lamtr"}); }}};
#ifdef PARSCOPE_HAS_EXPAT
    targets.push_back({"perfsuite", [](std::string_view bytes) { import_bytes(perfsuite_importer, bytes); },
                       [] {
                           return recordings({"counts.xml", "addresses.xml", "lines.xml"});
                       }});
#endif
    return targets;
}

}  // namespace parscope::fuzz
