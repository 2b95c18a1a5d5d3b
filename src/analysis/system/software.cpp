#include <sstream>

#include "analysis/system/facts.hpp"
#include "analysis/system/tables.hpp"
#include "analysis/table/format.hpp"
#include "schema/system.hpp"

namespace parscope::analysis::tables {
namespace {

enum SoftwareOrder { of_program, of_compiler, of_mpi, of_system, of_own_library, of_system_library };

using Software = model::Row<schema::Software>;

// What one collector found.
struct NodeSoftware {
    std::vector<const Software*> system;
    std::map<std::string, std::string> files;  // each path without its links
    std::multimap<std::string, const Software*> compilers;
    std::string libc;
};

NodeSoftware software_of(const model::Segment& segment) {
    NodeSoftware node;
    for (const Software& found : segment.metrics<schema::Software>()) {
        const std::string& kind = found.kind;
        if (kind == "file") node.files[found.path] = found.name;
        if (kind == "compiler") node.compilers.emplace(found.path, &found);
        if (kind == "libc") node.libc = found.version;
        if (kind == "system" || kind == "kernel") node.system.push_back(&found);
    }
    return node;
}

// The first run of digits and dots that has a dot.
std::string version_in(const std::string& text) {
    for (size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string::npos;) {
        const size_t end = std::min(text.find_first_not_of("0123456789.", at), text.size());
        std::string number = text.substr(at, text.find_last_not_of('.', end - 1) + 1 - at);
        if (number.find('.') != std::string::npos) return number;
        at = end;
    }
    return "";
}

// From libopenblasp-r0.3.21.so, or else from libfftw3.so.3.6.10.
std::string version_of_library(const std::string& file) {
    const size_t suffix = std::min(file.find(".so"), file.size());
    const size_t dash = file.find('-');
    const std::string in_name = dash < suffix ? version_in(file.substr(dash, suffix - dash)) : "";
    return !in_name.empty() || suffix + 4 > file.size() ? in_name : file.substr(suffix + 4);
}

void add_binary(Facts& facts, const Process& process, const NodeSoftware& node, const std::string& loaded_as,
                bool is_program) {
    const auto resolved = node.files.find(loaded_as);
    const std::string& path = resolved != node.files.end() ? resolved->second : loaded_as;
    const std::string file = table::base_name(path);
    if (file == "libparscope.so" || !path.starts_with('/')) return;
    const bool is_systems = path.starts_with("/usr/lib") || path.starts_with("/lib");
    if (is_program) {
        facts.add(process, of_program, {"program", file, null, null, path});
    } else {
        const bool is_systems_libc = is_systems && file == "libc.so.6";
        facts.add(process, is_systems ? of_system_library : of_own_library,
                  {"library", file.substr(0, file.find(".so")),
                   text_or_null(is_systems_libc ? node.libc : version_of_library(file)), null, path});
    }
    for (auto [one, end] = node.compilers.equal_range(loaded_as); one != end; ++one)
        facts.add(process, of_compiler,
                  {"compiler", one->second->name, one->second->version, text_or_null(one->second->details), path});
}

void add_binaries(Facts& facts, const Process& process, const NodeSoftware& node) {
    for (const auto& files : process.series) {
        const auto* at_start = files->as<schema::Loaded>();
        const auto* later = files->as<schema::LoadedLater>();
        if (!files->is_current || (at_start == nullptr && later == nullptr)) continue;
        std::istringstream lines(at_start != nullptr ? at_start->paths : later->paths);
        bool is_program = at_start != nullptr && at_start->has_program;
        for (std::string path; std::getline(lines, path); is_program = false)
            add_binary(facts, process, node, path, is_program);
    }
}

// From "Open MPI v4.1.4" or "MPICH Version: 4.0.2", for example.
Row mpi_row(const std::string& library) {
    const std::string version = version_in(library);
    std::string name = version.empty() ? library : library.substr(0, library.find(version));
    for (const char* word : {" v", " Version:", " version"}) {
        name.erase(name.find_last_not_of(" \t") + 1);
        if (name.ends_with(word)) name.erase(name.rfind(word));
    }
    return {"mpi", name, text_or_null(version), null, null};
}

}  // namespace

Table software(const Query& query) {
    Facts facts(query, {{"kind"}, {"name"}, {"version"}, {"details"}, {"path"}});
    std::map<const model::Segment*, NodeSoftware> nodes;
    for (const Process* process : query.processes()) {
        const auto [found, is_new] = nodes.try_emplace(process->segment);
        if (is_new) found->second = software_of(*process->segment);
        const NodeSoftware& node = found->second;
        add_binaries(facts, *process, node);
        if (node.system.empty()) continue;
        for (const Software* part : node.system)
            facts.add(
                *process, of_system,
                {part->kind, text_or_null(part->name), text_or_null(part->version), text_or_null(part->details), null});
        facts.add(*process, of_system, {"tool", "parscope", query.run().job.version, null, null});
        if (process->facts.mpi) facts.add(*process, of_mpi, mpi_row(process->facts.mpi->library));
    }
    return facts.finish("This run has no record of its software.");
}

constexpr table::TableMeaning about_software{
    .rows =
        "A row for each piece of software that the job ran on. A library that is opened after the start is listed once "
        "it has been seen, which takes a few tenths of a second at first and longer as the process ages.",
    .columns = {
        {"kind", "text",
         "`program`, `compiler`, `mpi`, `library`, `system` for the distribution, `kernel`, or `tool` for parscope."},
        {"name", "text", "Its name."},
        {"version", "text",
         "Its version. A program has none.\n"
         "A compiler's is from the debug information of the binary at `path`. Without that, or with over 64 MB of it, "
         "it is from the `.comment` section, which distributions strip.\n"
         "An MPI's is what the library says of itself.\n"
         "A library's is from its file's name after links are followed, so it is often the version of its interface: "
         "FFTW 3.3.10 is `libfftw3.so.3.6.10`."},
        {"details", "text", "More about it. For a compiler these are the flags that bear on speed."},
        {"path", "text", "The program's or the library's file, or the binary that the compiler made."},
        meanings::holding_ranks}};

const DeclaredTable software_table({.name = "software",
                                    .description = "The system, compilers, MPI and loaded libraries, with versions",
                                    .about = about_software,
                                    .make = software,
                                    .takes_by = true,
                                    .on_page = {Page::software}});

}  // namespace parscope::analysis::tables
