#include "record/symbols/compilers.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "record/symbols/elf_file.hpp"

namespace parscope::symbols {
namespace {

constexpr size_t max_producers = 16;

bool bears_on_speed(std::string_view flag) {
    constexpr std::array<std::string_view, 15> starts{
        "-O",          "-march=", "-mtune=",  "-mcpu=",         "-mavx",   "-mfma",          "-msve-vector-bits=",
        "-ffast-math", "-flto",   "-fopenmp", "-funroll-loops", "-fcheck", "-fbounds-check", "-fsanitize=",
        "-qopenmp"};
    return flag.size() < 48 && flag.find('/') == std::string_view::npos &&
           std::ranges::any_of(starts, [&](std::string_view start) { return flag.starts_with(start); });
}

std::set<std::string> comments_of(const ElfFile& file) {
    const std::optional<Section> section = file.section(".comment");
    const Elf_Data* data = section ? elf_getdata(section->handle, nullptr) : nullptr;
    std::set<std::string> comments;
    if (data == nullptr || data->d_buf == nullptr) return comments;
    std::istringstream all(std::string(static_cast<const char*>(data->d_buf), data->d_size));
    for (std::string comment; comments.size() < max_producers && std::getline(all, comment, '\0');)
        comments.insert(comment);
    return comments;
}

// libdw reads whole each section that it knows, unless that has no contents. Too much is not worth its memory.
std::set<std::string> producers_of(const ElfFile& file) {
    constexpr uint64_t max_bytes = uint64_t{64} << 20;
    constexpr std::array<std::string_view, 5> needed{".debug_info", ".debug_abbrev", ".debug_str", ".debug_line_str",
                                                     ".debug_str_offsets"};
    std::set<std::string> producers;
    if (!file.section(".debug_info")) return producers;
    uint64_t bytes = 0;
    for (Section& section : file.sections()) {
        if (std::ranges::find(needed, section.name) != needed.end()) {
            bytes += section.header.sh_size;
        } else if (section.name.starts_with(".debug_")) {
            section.header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section.handle, &section.header);
        }
    }
    if (bytes <= max_bytes) file.unpack_zstd();
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
        bytes <= max_bytes ? dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr) : nullptr, dwarf_end);
    Dwarf_Die root;
    for (Dwarf_CU* unit = nullptr; dwarf && producers.size() < max_producers &&
                                   dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
        Dwarf_Attribute attribute;
        if (const char* producer = dwarf_formstring(dwarf_attr(&root, DW_AT_producer, &attribute)))
            producers.insert(producer);
    }
    return producers;
}

}  // namespace

// Such as "GCC: (Debian 12.2.0-14) 12.2.0", "GNU C17 12.2.0 -O2" and "Debian clang version 14.0.6".
Compiler parse_compiler(std::string_view producer) {
    Compiler compiler;
    std::istringstream words{std::string(producer)};
    bool is_in_brackets = false;
    bool is_past_name = false;
    for (std::string word; words >> word;) {
        is_in_brackets |= word.starts_with('(');
        is_past_name |= word.starts_with('-') && !is_in_brackets;
        if (is_past_name) {
            if (bears_on_speed(word)) compiler.flags += (compiler.flags.empty() ? "" : " ") + word;
        } else if (is_in_brackets || word == "version" || word == "Version") {
            is_in_brackets &= word.find(')') == std::string::npos;
        } else if (isdigit(static_cast<unsigned char>(word[0])) != 0 && word.find('.') != std::string::npos) {
            compiler.version = word;
            is_past_name = true;
        } else {
            compiler.name += (compiler.name.empty() ? "" : " ") + word.substr(0, word.find_last_not_of(':') + 1);
        }
    }
    return compiler.version.empty() ? Compiler() : compiler;
}

std::vector<Compiler> compilers_of(const std::string& path) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(path);
    if (!file) return {};
    std::set<Compiler> found;
    for (const std::string& producer : producers_of(*file)) found.insert(parse_compiler(producer));
    for (const std::string& comment : comments_of(*file)) {
        const Compiler compiler = parse_compiler(comment);
        if (std::ranges::find(found, compiler.version, &Compiler::version) == found.end()) found.insert(compiler);
    }
    found.erase(Compiler());
    return {found.begin(), found.end()};
}

}  // namespace parscope::symbols
