#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "record/symbols/debug_file.hpp"
#include "record/symbols/debug_info.hpp"
#include "record/symbols/debuginfod.hpp"
#include "record/symbols/elf_file.hpp"
#include "record/symbols/generated_name.hpp"
#include "record/symbols/readable_name.hpp"
#include "record/symbols/symbol_table.hpp"
#include "record/symbols/symbols.hpp"
#include "schema/glibc.hpp"

namespace parscope::symbols {
namespace {

bool is_described_by(const ElfFile& file, const Binary& binary) {
    if (!binary.build_id.empty()) return file.build_id() == binary.build_id;
    return binary.path == vdso_path || file.stamp() == Stamp{binary.size, binary.modified_ns};
}

bool needs_any(const ElfFile& file, std::initializer_list<const char*> runtimes) {
    for (const std::string& library : file.needed_libraries())
        for (const char* runtime : runtimes)
            if (library.starts_with(runtime)) return true;
    return false;
}

// Every job runs in it, and unpacking its debug information would cost each node a tenth of a second of a busy core,
// for lines that nobody can change.
bool is_c_library(std::string_view module) {
    return schema::is_glibc(module) || module.starts_with("libm.so") || module.starts_with("libm-2.");
}

bool is_plt(const Section& section) { return section.name.starts_with(".plt") || section.name == ".iplt"; }

// Symbols and unwinding rules are sorted, and debug information is only read, or unpacked.
int64_t reading_ns(const ElfFile& file, bool with_lines) {
    uint64_t time = 0;
    for (const Section& section : file.sections()) {
        const std::string_view name = section.name;
        const uint64_t size =
            section.header.sh_type == SHT_NOBITS ? 0 : std::min<uint64_t>(section.header.sh_size, 1ULL << 40);
        if (name == ".symtab" || name == ".dynsym") time += 12 * size;
        if (name == ".eh_frame" || name == ".strtab" || name == ".dynstr") time += 2 * size;
        if (with_lines && (name.starts_with(".debug_") || name.starts_with(".zdebug_")))
            time += ((section.header.sh_flags & SHF_COMPRESSED) != 0 || name[1] == 'z' ? 16 : 2) * size;
    }
    return static_cast<int64_t>(time);
}

}  // namespace

struct Names::Files {
    std::string path;
    std::string module;
    State state = State::missing;
    std::unique_ptr<ElfFile> binary;
    std::unique_ptr<ElfFile> debug_file;
    const LoopNames* loops = nullptr;  // only for generated code

    bool stays_open = false;
    bool is_read = false;
    std::optional<int64_t> expected_ns;
    bool probably_fortran = false;
    bool may_be_julia = false;
    RangeIndex<bool> code;         // sections, true for those of stubs
    RangeIndex<uint64_t> offsets;  // in the file, of all sections that are loaded from it
    int machine = 0;
    FunctionBounds bounds;
    SymbolTable symbols;
    SymbolTable variables;
    std::optional<DebugInfo> debug_info;
    std::unordered_map<uint64_t, std::string> readable;  // by the symbol's start

    void read();
    void read_tables();
    std::vector<Frame> at(uint64_t address);
    uint64_t stripped_start(uint64_t address, uint64_t section_start) const;
};

void Names::Files::read() {
    is_read = true;
    if (state != State::found) return;
    if (binary->unchanged()) {
        if (loops == nullptr && !debug_file && !has_debug_info(*binary)) debug_file = find_debug_file(*binary, path);
        read_tables();
        if (debug_file && !debug_file->unchanged()) {
            debug_info.reset();
            debug_file.reset();
            read_tables();
        }
    }
    // Asked again, since the file may have been overwritten while we read it.
    if (!binary->unchanged()) state = State::changed;
    stays_open ? binary->finish_parsing() : binary->finish_reading();
    if (debug_file) debug_file->finish_reading();
}

void Names::Files::read_tables() {
    std::vector<Range<bool>> sections;
    std::vector<Range<uint64_t>> loaded;
    for (const Section& section : binary->sections()) {
        if (section.is_code()) sections.push_back({section.start(), section.end(), is_plt(section)});
        if ((section.header.sh_flags & SHF_ALLOC) != 0 && section.header.sh_type == SHT_PROGBITS)
            loaded.push_back({section.start(), section.end(), section.header.sh_offset});
    }
    code = RangeIndex(std::move(sections));
    offsets = RangeIndex(std::move(loaded));
    if (GElf_Ehdr header; gelf_getehdr(binary->elf(), &header) != nullptr) machine = header.e_machine;
    probably_fortran = needs_any(*binary, {"libgfortran", "libifcore", "libflang", "libFortranRuntime", "libnvf."});
    may_be_julia = loops != nullptr || needs_any(*binary, {"libjulia"});
    bounds = read_function_bounds(*binary);

    const ElfFile& fullest = debug_file && debug_file->section(".symtab") ? *debug_file : *binary;
    std::optional<Section> table = fullest.section(".symtab");
    if (!table) table = fullest.section(".dynsym");
    symbols = table ? read_symbol_table(fullest, *table, bounds) : SymbolTable();
    variables = table ? read_data_symbols(fullest, *table) : SymbolTable();

    const ElfFile& described = debug_file ? *debug_file : *binary;
    if (has_debug_info(described) && !is_c_library(module)) debug_info.emplace(described, code.next_start(0));
}

// Code that has no unwinding rules either is named by the start of the gap that it fills.
uint64_t Names::Files::stripped_start(uint64_t address, uint64_t section_start) const {
    if (const auto* function = bounds.find(address)) return function->start;
    return std::max({section_start, bounds.gap_start(address), symbols.gap_start(address)});
}

std::vector<Frame> Names::Files::at(uint64_t address) {
    const Range<bool>* section = code.find(address);
    if (section == nullptr) {
        const auto* variable = variables.find(address);
        return {{variable != nullptr ? variable_name(variable->value, probably_fortran) : module + " (unknown code)"}};
    }
    if (section->value) return {{module + " (PLT)"}};

    DebugInfo::Place place = debug_info ? debug_info->at(address) : DebugInfo::Place();
    if (place.frames.empty()) place = {{Frame()}, {probably_fortran}};
    // The symbol goes before DWARF's name, which is the definition's and so often an internal alias.
    std::string& function = place.frames.back().function;
    if (const auto* symbol = symbols.find(address)) {
        const auto [entry, is_new] = readable.try_emplace(symbol->start);
        if (is_new) entry->second = readable_name(symbol->value, place.origin);
        function = entry->second;
        if (loops != nullptr && loops->contains(function)) function = loops->at(function);
        if (const std::optional<std::string> name = may_be_julia ? julia_name(symbol->value) : std::nullopt) {
            function = *name;
            keep_julias_own_frames(place.frames);
        }
        return std::move(place.frames);
    }
    if (function.empty() && loops != nullptr) function = module + " (unknown code)";
    if (function.empty()) function = fmt::format("{}+{:#x}", module, stripped_start(address, section->start));
    return std::move(place.frames);
}

Names::Names(Binary binary, const std::string& also_at) : files_(std::make_unique<Files>()) {
    for (const std::string& path : {also_at, binary.path}) {
        std::unique_ptr<ElfFile> file = ElfFile::open(path);
        if (!file) continue;
        files_->state = is_described_by(*file, binary) ? State::found : State::changed;
        if (files_->state != State::found) continue;
        files_->binary = std::move(file);
        break;
    }
    files_->module = module_name(binary.path);
    files_->path = std::move(binary.path);
}

Names::~Names() = default;

std::unique_ptr<Names> Names::from_debug_file(const Binary& binary, bool lacks_names) {
    if (binary.path == vdso_path || (!lacks_names && is_c_library(module_name(binary.path)))) return nullptr;
    std::error_code error;
    const bool is_here = std::filesystem::is_regular_file(binary.path, error);
    auto names = std::make_unique<Names>(is_here ? binary : Binary());
    Files& files = *names->files_;
    std::unique_ptr<ElfFile> found =
        files.binary ? find_debug_file(*files.binary, binary.path) : find_by_build_id(binary.build_id);
    if (!found) found = ElfFile::open(download_debug_file(binary.build_id));
    if (!found || found->build_id() != binary.build_id) return nullptr;
    // A debug file has the sections' addresses too, and so can stand in for a binary that is gone.
    (files.binary ? files.debug_file : files.binary) = std::move(found);
    files.state = State::found;
    files.module = module_name(binary.path);
    return names;
}

std::unique_ptr<Names> Names::of_generated(std::vector<char> object, const LoopNames& loops) {
    auto names = std::make_unique<Names>(Binary());
    Files& files = *names->files_;
    files.module = generated_module;
    files.loops = &loops;
    files.binary = ElfFile::in_memory(std::move(object));
    if (files.binary) files.state = State::found;
    return names;
}

std::pair<uint64_t, uint64_t> Names::function_at(uint64_t address) {
    if (!files_->is_read) files_->read();
    const auto* symbol = files_->symbols.find(address);
    return symbol != nullptr ? std::pair(symbol->start, symbol->end) : std::pair<uint64_t, uint64_t>();
}

std::pair<uint64_t, uint64_t> Names::code_around(uint64_t address) {
    const std::pair<uint64_t, uint64_t> symbol = function_at(address);
    const Files& files = *files_;
    const Range<bool>* section = files.code.find(address);
    if (section == nullptr || section->value) return {};
    if (symbol.second != 0) return symbol;
    if (const auto* function = files.bounds.find(address)) return {function->start, function->end};
    return {files.stripped_start(address, section->start),
            std::min({section->end, files.bounds.next_start(address), files.symbols.next_start(address)})};
}

int Names::machine() {
    if (!files_->is_read) files_->read();
    return files_->state == State::found ? files_->machine : 0;
}

std::string Names::bytes_at(uint64_t address, size_t size) {
    const Range<uint64_t>* section = machine() != 0 ? files_->offsets.find(address) : nullptr;
    if (section == nullptr) return {};
    const ElfFile& known = *files_->binary;
    const std::unique_ptr<ElfFile> again = known.is_open() ? nullptr : ElfFile::open(files_->path);
    if (again &&
        !is_described_by(*again, {files_->path, known.build_id(), known.stamp().size, known.stamp().modified_ns}))
        return {};
    return (again ? *again : known)
        .bytes_at(section->value + address - section->start, std::min(size, section->end - address));
}

void Names::keep_open() { files_->stays_open = true; }

std::vector<Frame> Names::at(uint64_t address) {
    if (!files_->is_read) files_->read();
    if (files_->state == State::missing) return {{files_->module + " (file not found)"}};
    if (files_->state == State::changed) return {{files_->module + " (changed since it was loaded)"}};
    return files_->at(address);
}

Names::State Names::state() const { return files_->state; }

std::string Names::debug_path() const { return (files_->debug_file ? files_->debug_file : files_->binary)->path(); }

int64_t Names::expected_reading_ns() {
    Files& files = *files_;
    if (files.is_read || !files.binary) return 0;
    if (!files.expected_ns) {
        if (!has_debug_info(*files.binary)) files.debug_file = find_debug_file(*files.binary, files.path);
        const bool with_lines = !is_c_library(files.module);
        files.expected_ns =
            reading_ns(*files.binary, with_lines) + (files.debug_file ? reading_ns(*files.debug_file, with_lines) : 0);
    }
    return *files.expected_ns;
}

bool Names::is_gone() const {
    struct stat status {};
    return files_->binary && files_->path.starts_with('/') &&
           (stat(files_->path.c_str(), &status) != 0 || Stamp::of(status) != files_->binary->stamp());
}

bool Names::is_the_systems() const { return files_->path.starts_with("/usr/") || files_->path.starts_with("/lib"); }

}  // namespace parscope::symbols
