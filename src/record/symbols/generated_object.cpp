#include "record/symbols/generated_object.hpp"

#include <fmt/format.h>

#include "record/generated/jit_interface.hpp"
#include "record/symbols/generated_name.hpp"

namespace parscope::symbols {
namespace {

struct Relocation {
    size_t size = 0;  // 0 for a kind that only code has
    bool is_relative = false;
};

// The two processors' numbers differ.
Relocation relocation_of(uint32_t type) {
    switch (type) {
        case R_X86_64_64:
        case R_AARCH64_ABS64: return {8};
        case R_X86_64_32:
        case R_AARCH64_ABS32: return {4};
        case R_X86_64_PC64:
        case R_AARCH64_PREL64: return {8, true};
        case R_X86_64_PC32:
        case R_AARCH64_PREL32: return {4, true};
        default: return {};
    }
}

class ObjectLinker {
public:
    ObjectLinker(std::vector<char>& bytes, const Elf64_Ehdr& header)
        : bytes_(bytes),
          whole_{.size = bytes.size()},
          sections_(
              items_in<Elf64_Shdr>({.sh_offset = header.e_shoff, .sh_size = header.e_shnum * sizeof(Elf64_Shdr)})) {}

    void link(LoopNames& loops) {
        const auto table = std::ranges::find(sections_, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
        if (table == sections_.end() || table->sh_link >= sections_.size()) return;
        symbols_ = items_in<Elf64_Sym>(*table);
        names_ = items_in<char>(sections_[table->sh_link]);
        names_.push_back('\0');
        for (Elf64_Sym& symbol : symbols_)
            if (symbol.st_shndx < sections_.size()) symbol.st_value += sections_[symbol.st_shndx].sh_addr;
        if (!symbols_.empty()) memcpy(&bytes_[table->sh_offset], symbols_.data(), symbols_.size() * sizeof(Elf64_Sym));
        for (const Elf64_Shdr& section : sections_) {
            if (section.sh_type != SHT_RELA || section.sh_info >= sections_.size()) continue;
            const Elf64_Shdr& target = sections_[section.sh_info];
            for (const Elf64_Rela& relocation : items_in<Elf64_Rela>(section)) {
                if (ELF64_R_SYM(relocation.r_info) >= symbols_.size()) continue;
                const Elf64_Sym& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
                if (generated::is_loaded_code(target)) note_use(symbol, target.sh_addr + relocation.r_offset, loops);
                apply(relocation, symbol, target);
            }
        }
    }

private:
    template <class Item>
    std::vector<Item> items_in(const Elf64_Shdr& section) const {
        std::vector<Item> items(whole_.holds(section) ? section.sh_size / sizeof(Item) : 0);
        if (!items.empty()) memcpy(items.data(), &bytes_[section.sh_offset], items.size() * sizeof(Item));
        return items;
    }

    void apply(const Elf64_Rela& relocation, const Elf64_Sym& symbol, const Elf64_Shdr& target) {
        const auto [size, is_relative] = relocation_of(ELF64_R_TYPE(relocation.r_info));
        if (size == 0 || !whole_.holds(target) || target.sh_size < size || relocation.r_offset > target.sh_size - size)
            return;
        const uint64_t place = target.sh_addr + relocation.r_offset;
        const uint64_t value = symbol.st_value + relocation.r_addend - (is_relative ? place : 0);
        memcpy(&bytes_[target.sh_offset + relocation.r_offset], &value, size);
    }

    std::string name_of(const Elf64_Sym& symbol) const {
        return numba_name(&names_[std::min<size_t>(symbol.st_name, names_.size() - 1)]).value_or("");
    }

    // A function hands the address of a loop's body to the threads.
    void note_use(const Elf64_Sym& used, uint64_t at, LoopNames& loops) {
        const std::string loop = name_of(used);
        if (!is_parallel_loop(loop) || loops.contains(loop)) return;
        for (const Elf64_Sym& symbol : symbols_) {
            const std::string user = at - symbol.st_value < symbol.st_size ? name_of(symbol) : "";
            if (!user.empty() && !is_parallel_loop(user))
                loops[loop] = fmt::format("{} (parallel loop {})", user, ++loop_counts_[user]);
        }
    }

    std::vector<char>& bytes_;
    generated::Entry whole_;
    std::vector<Elf64_Shdr> sections_;
    std::vector<Elf64_Sym> symbols_;
    std::vector<char> names_;
    std::map<std::string, int> loop_counts_;
};

}  // namespace

void link_as_loaded(std::vector<char>& object, LoopNames& loops) {
    const auto copy = [&](void* to, uintptr_t from, size_t size) { return memcpy(to, &object[from], size) != nullptr; };
    Elf64_Ehdr header;
    if (!generated::read_header({.size = object.size()}, copy, header) || header.e_type != ET_REL) return;
    ObjectLinker(object, header).link(loops);
    header.e_type = ET_EXEC;
    memcpy(object.data(), &header, sizeof header);
}

}  // namespace parscope::symbols
