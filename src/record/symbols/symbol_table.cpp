#include "record/symbols/symbol_table.hpp"

#include <tuple>

namespace parscope::symbols {
namespace {

struct Symbol {
    uint64_t start;
    uint64_t size;
    uint64_t section_end;
    std::string_view name;
    bool local;
};

// Least for the alias that a person knows. Internal names add underscores, prefixes (PMPI_) or suffixes (64).
auto obscurity(const Symbol& symbol) {
    const size_t underscores = symbol.name.starts_with("_Z") ? 0 : symbol.name.find_first_not_of('_');
    return std::tuple(underscores, symbol.local, symbol.name.size(), symbol.name);
}

bool names_function(const GElf_Sym& symbol) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC || type == STT_GNU_IFUNC) return true;
    // Assembly often leaves out the type. A local symbol without one is only a label.
    return type == STT_NOTYPE && (symbol.st_size > 0 || GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
}

std::vector<Symbol> function_symbols(const ElfFile& file, const Section& table) {
    const std::vector<Section> sections = file.sections();
    std::vector<Symbol> symbols;
    for_each_symbol(file, table, [&](const GElf_Sym& symbol, std::string_view name) {
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx > sections.size() || !names_function(symbol)) return;
        const Section& section = sections[symbol.st_shndx - 1];
        if (!section.is_code() || symbol.st_value >= section.end()) return;
        symbols.push_back(
            {symbol.st_value, symbol.st_size, section.end(), name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
    });
    return symbols;
}

}  // namespace

SymbolTable read_symbol_table(const ElfFile& file, const Section& table, const FunctionBounds& bounds) {
    std::vector<Symbol> symbols = function_symbols(file, table);
    std::ranges::sort(symbols, {}, &Symbol::start);

    std::vector<Range<std::string_view>> functions;
    functions.reserve(symbols.size());
    for (auto next = symbols.begin(); next != symbols.end();) {
        const Symbol* best = &*next;
        uint64_t size = best->size;
        for (++next; next != symbols.end() && next->start == best->start; ++next) {
            size = std::max(size, next->size);
            if (obscurity(*next) < obscurity(*best)) best = &*next;
        }
        uint64_t end = best->start + size;
        if (size == 0) {
            const auto* function = bounds.find(best->start);
            end = std::min({function != nullptr ? function->end : bounds.next_start(best->start),
                            next != symbols.end() ? next->start : UINT64_MAX, best->section_end});
        }
        functions.push_back({best->start, end, best->name});
    }
    return SymbolTable(std::move(functions));
}

SymbolTable read_data_symbols(const ElfFile& file, const Section& table) {
    std::vector<Range<std::string_view>> variables;
    for_each_symbol(file, table, [&](const GElf_Sym& symbol, std::string_view name) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF && symbol.st_size != 0)
            variables.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name});
    });
    return SymbolTable(std::move(variables));
}

}  // namespace parscope::symbols
