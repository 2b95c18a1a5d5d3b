#include "import/gprof/gprof.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "import/gprof/call_graph.hpp"
#include "import/gprof/gmon_file.hpp"
#include "import/importer.hpp"
#include "import/progress_bar.hpp"

namespace parscope::importing {
namespace {

// glibc rounds the histogram's ends to a bin, and older versions do not take out a program's load address.
std::optional<uint64_t> load_address(const GmonFile& gmon, const symbols::Layout& layout) {
    constexpr uint64_t rounding = 16;
    constexpr uint64_t page = 4096;
    if (gmon.histograms.empty() || !layout.etext) return 0;
    const GmonFile::Histogram& histogram = gmon.histograms.front();
    if (histogram.high - *layout.etext < rounding) return 0;
    const uint64_t address = (histogram.high - *layout.etext) / page * page;
    const bool fits = histogram.high - address - *layout.etext < rounding && histogram.low == address;
    if (layout.is_relocatable && fits) return address;
    return layout.calls_monstartup ? std::optional<uint64_t>(0) : std::nullopt;
}

// The file holds no name or checksum of its program, but it does show where the code ends and where mcount is called.
void match_addresses(GmonFile& gmon, const Input& input, const ProfiledProgram& program) {
    const auto mismatch = [&](const char* why) {
        return Error(fmt::format("{} was not written by {}: {}", input.path.string(), program.path(), why),
                     "Give the very build that ran, or run this one again.");
    };
    const symbols::Layout& layout = program.layout();
    if (!layout.etext && !layout.calls_monstartup) throw mismatch("that program was not linked with -pg");
    const std::optional<uint64_t> loaded_at = load_address(gmon, layout);
    if (!loaded_at) throw mismatch("their code ends at different addresses");
    for (GmonFile::Histogram& histogram : gmon.histograms) {
        histogram.low -= *loaded_at;
        histogram.high -= *loaded_at;
    }
    std::vector<uint64_t> callees;
    for (GmonFile::Arc& arc : gmon.arcs) {
        arc.from -= *loaded_at;
        arc.to -= *loaded_at;
        // In gmon.sum, an arc leads to a function's very start.
        const std::optional<uint32_t> callee = program.function_at(arc.to);
        if (!callee || layout.functions[*callee].start != arc.to) callees.push_back(arc.to);
    }
    if (layout.is_x86 && !symbols::follow_calls(program.path(), callees))
        throw mismatch("their functions begin at different addresses");
}

// Gathers the functions that one file has anything on.
class GraphReader {
public:
    GraphReader(ProfiledProgram& program, RunBuilder& run) : program_(program), run_(run) {}

    CallGraph read(const GmonFile& gmon) {
        graph_ = {};
        numbers_.clear();
        for (const GmonFile::Histogram& histogram : gmon.histograms) add_time(histogram, 1e9 / gmon.ticks_per_second);
        for (const GmonFile::Arc& arc : gmon.arcs) add_calls(arc);
        if (gmon.basic_blocks > 0)
            run_.omit("counts of basic blocks", gmon.basic_blocks, "parscope has no table for them.");
        return std::move(graph_);
    }

private:
    uint32_t number_of(uint32_t function) {
        const auto [entry, is_new] = numbers_.try_emplace(function, graph_.functions.size());
        if (is_new) graph_.functions.push_back({beginning_of(function)});
        return entry->second;
    }

    const Place& beginning_of(uint32_t function) {
        const auto [entry, is_new] = beginnings_.try_emplace(function);
        if (is_new) entry->second = program_.place_at(program_.layout().functions[function].start);
        return entry->second;
    }

    LocationId line_at(uint32_t function, uint64_t address) {
        const auto [entry, is_new] = lines_.try_emplace(address);
        if (is_new) {
            // The padding behind a function has no name of its own.
            const Place place = program_.place_at(address);
            const Place& beginning = beginning_of(function);
            entry->second = run_.place(place.function == beginning.function ? place : beginning);
        }
        return entry->second;
    }

    // As gprof does it, in units of 2 bytes: a bin that lies across functions is divided among them.
    void add_time(const GmonFile::Histogram& histogram, double tick) {
        const std::vector<symbols::Layout::Function>& functions = program_.layout().functions;
        const uint64_t units = (histogram.high - histogram.low) / 2;
        const double width = static_cast<double>(units) / histogram.size;
        const auto edge = [&](uint64_t bin) {
            return histogram.low / 2 + static_cast<uint64_t>(width * static_cast<double>(bin));
        };
        const auto end_of = [](const symbols::Layout::Function& function) { return function.end / 2; };
        for (const auto [bin, ticks] : histogram.bins) {
            const uint64_t low = edge(bin);
            const uint64_t high = edge(bin + uint64_t{1});
            bool is_credited = false;
            for (auto function = std::ranges::upper_bound(functions, low, {}, end_of);
                 low < high && function != functions.end() && function->start / 2 < high; ++function) {
                const uint64_t from = std::max(low, function->start / 2);
                const uint64_t overlap = std::min(high, end_of(*function)) - from;
                if (overlap == 0) continue;
                const auto place = static_cast<uint32_t>(function - functions.begin());
                const LocationId line = line_at(place, std::max(2 * from, function->start));
                const uint32_t number = number_of(place);
                graph_.functions[number].own_time[line] += static_cast<double>(overlap) * ticks / width * tick;
                is_credited = true;
            }
            if (!is_credited) run_.omit("samples outside all functions", ticks, "The program has no code there.");
            if (ticks == UINT16_MAX)
                run_.omit("full bins of gprof's histogram", 1, "A bin holds 65,535 samples, so its time is too small.");
        }
    }

    void add_calls(const GmonFile::Arc& arc) {
        const std::optional<uint32_t> from = program_.function_at(arc.from);
        const std::optional<uint32_t> to = program_.function_at(arc.to);
        if (arc.calls == 0) return;
        if (!from || !to)
            return run_.omit("calls from or to libraries", arc.calls, "gprof's files do not say where libraries lay.");
        const uint32_t caller = number_of(*from);
        const uint32_t callee = number_of(*to);
        graph_.functions[caller].callees[callee] += arc.calls;
    }

    ProfiledProgram& program_;
    RunBuilder& run_;
    std::unordered_map<uint32_t, Place> beginnings_;
    std::unordered_map<uint64_t, LocationId> lines_;
    std::unordered_map<uint32_t, uint32_t> numbers_;
    CallGraph graph_;
};

// GMON_OUT_PREFIX is followed by a dot and the process's id.
int32_t pid_in_name(const std::filesystem::path& path) {
    const std::string ending = path.extension();
    int32_t pid = 0;
    if (!ending.empty()) std::from_chars(ending.data() + 1, ending.data() + ending.size(), pid);
    return std::max(pid, 0);
}

void read_gprof(std::span<const Input> inputs, RunBuilder& run) {
    std::vector<Input> programs;
    std::vector<Input> files;
    for (const Input& input : inputs) (is_elf_file(input) ? programs : files).push_back(input);
    const char* usage = "parscope import PROGRAM gmon.out";
    if (programs.empty()) throw Error(files.front().path.string() + " holds addresses, so it needs its program", usage);
    if (files.empty()) throw Error(programs.front().path.string() + " is a program, not a recording", usage);
    if (programs.size() > 1) throw Error("gprof's files belong to one program, and there are several", usage);
    ProfiledProgram program(std::filesystem::absolute(programs.front().path).lexically_normal(),
                            layout_of_program(programs.front()));
    if (!program.layout().has_symbols)
        throw Error(program.path() + " is stripped, so its functions are unknown", "Give it as it was linked.");
    import_gmon_files(program, std::move(files), run);
}

}  // namespace

void import_gmon_files(ProfiledProgram& program, std::vector<Input> files, RunBuilder& run) {
    std::ranges::sort(files, [](const Input& one, const Input& other) {
        return strverscmp(one.path.c_str(), other.path.c_str()) < 0;
    });
    const std::string name = std::filesystem::path(program.path()).filename();
    run.set_command({name});
    GraphReader reader(program, run);
    ProgressBar bar("Reading", files.size());
    uint32_t rate = 0;
    int32_t rank = 0;
    std::set<std::filesystem::path> seen;
    for (const Input& file : files) {
        if (!seen.insert(weakly_canonical(file.path)).second) throw Error(file.path.string() + " is given twice");
        GmonFile gmon = read_gmon_file(file, program.layout().address_size, program.layout().order);
        match_addresses(gmon, file, program);
        if (rank == 0) {
            rate = gmon.ticks_per_second;
            run.set_sampling(Callers::estimated, rate == 0 ? 0 : 1'000'000'000 / rate);
        }
        if (gmon.ticks_per_second != rate)
            throw Error(fmt::format("{} was sampled {} times a second, and {} {} times", file.path.string(),
                                    gmon.ticks_per_second, files.front().path.string(), rate));
        ThreadBuilder thread = run.add_process({.name = name, .rank = rank++, .pid = pid_in_name(file.path)}).thread(0);
        add_call_graph(reader.read(gmon), run, thread);
        thread.end();
        bar.advance();
    }
}

const Importer gprof_importer{"gprof", [](const Input& input) { return is_gmon_file(input) || is_elf_file(input); },
                              read_gprof};

}  // namespace parscope::importing
