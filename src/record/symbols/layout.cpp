#include "record/symbols/layout.hpp"

#include "record/symbols/debug_file.hpp"
#include "record/symbols/symbol_table.hpp"

namespace parscope::symbols {
namespace {

void read_landmarks(const ElfFile& file, const Section& table, Layout& layout) {
    for_each_symbol(file, table, [&](const GElf_Sym& symbol, std::string_view name) {
        if (name == "etext" && symbol.st_shndx != SHN_UNDEF) layout.etext = symbol.st_value;
        if (name == "monstartup" && symbol.st_shndx == SHN_UNDEF) layout.calls_monstartup = true;
    });
}

// A direct call has 5 bytes, and one through the table of addresses 6. The large code model calls through a register.
bool ends_in_call(std::string_view code) {
    const auto back = [&](size_t distance) {
        return distance <= code.size() ? static_cast<uint8_t>(code[code.size() - distance]) : 0;
    };
    const auto is_indirect = [&](size_t size) { return back(size) == 0xff && (back(size - 1) & 0x38) == 0x10; };
    return back(5) == 0xe8 || is_indirect(6) || is_indirect(2);
}

}  // namespace

std::optional<Layout> layout_of(const std::string& path) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(path);
    GElf_Ehdr header;
    if (!file || gelf_getehdr(file->elf(), &header) == nullptr) return {};
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN) return {};
    Layout layout{.address_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? size_t{4} : size_t{8},
                  .order = header.e_ident[EI_DATA] == ELFDATA2MSB ? std::endian::big : std::endian::little,
                  .is_relocatable = header.e_type == ET_DYN,
                  .is_x86 = header.e_machine == EM_X86_64 || header.e_machine == EM_386};

    const std::unique_ptr<ElfFile> debug_file = file->section(".symtab") ? nullptr : find_debug_file(*file, path);
    const ElfFile& fullest = debug_file ? *debug_file : *file;
    const std::optional<Section> table = fullest.section(".symtab");
    if (!table) return layout;
    layout.has_symbols = true;
    read_landmarks(fullest, *table, layout);

    const SymbolTable symbols = read_symbol_table(fullest, *table, read_function_bounds(*file));
    std::vector<Section> sections = file->sections();
    std::ranges::sort(sections, {}, &Section::start);
    for (const Section& section : sections) {
        if (!section.is_code() || (!layout.functions.empty() && section.start() < layout.functions.back().end))
            continue;
        for (uint64_t start = section.start(); start < section.end(); start = layout.functions.back().end) {
            const auto* symbol = symbols.find(start);
            layout.functions.push_back({start, std::min(symbols.next_start(start), section.end()),
                                        symbol != nullptr ? std::string(symbol->value) : ""});
        }
    }
    return layout;
}

bool follow_calls(const std::string& path, const std::vector<uint64_t>& addresses) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(path);
    if (!file) return false;
    for (const Section& section : file->sections()) {
        const Elf_Data* data = section.is_code() ? elf_getdata(section.handle, nullptr) : nullptr;
        if (data == nullptr || data->d_buf == nullptr) continue;
        const std::string_view code(static_cast<const char*>(data->d_buf), data->d_size);
        for (const uint64_t address : addresses)
            if (address >= section.start() && address < section.end() &&
                !ends_in_call(code.substr(0, address - section.start())))
                return false;
    }
    return true;
}

}  // namespace parscope::symbols
