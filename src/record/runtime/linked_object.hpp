// A loaded program or library, as the dynamic loader sees it: what it defines, and what it takes from others.
// It is read directly, since `dlsym` takes the loader's lock, allocates, and clears what `dlerror` has to say.
// Use it only while the loader's list is locked, as it is inside `dl_iterate_phdr`.
#pragma once

#include <link.h>

#include <span>
#include <string_view>

#include "record/runtime/arch/arch.hpp"

namespace parscope::runtime {

struct SymbolName {
    constexpr SymbolName(std::string_view name) : text(name) {
        for (const unsigned char letter : name) hash = hash * 33 + letter;
    }
    constexpr SymbolName(const char* name) : SymbolName(std::string_view(name)) {}

    std::string_view text;
    uint32_t hash = 5381;
};

struct Definition {
    void* address = nullptr;
    void* bound = nullptr;  // what the loader gives for it: the same, or the wrapper that its symbol now leads to
    bool is_plain = false;  // a function that the loader would bind to as it is: it has one version, and no resolver
    Elf64_Sym* symbol = nullptr;  // where it was found by its name

    explicit operator bool() const { return address != nullptr; }
};

class LinkedObject {
public:
    explicit LinkedObject(const dl_phdr_info& loaded);

    // Of several versions, the one at `address`, or else the current one.
    Definition find(const SymbolName& name, const void* address = nullptr) const;

    // Null unless the definition is plain.
    void* function(const SymbolName& name) const;

    // False for most names that it does not define, by their hash alone.
    bool may_define(uint32_t hash) const;

    bool holds(const void* address) const { return reinterpret_cast<uintptr_t>(address) - low_ < high_ - low_; }
    std::span<const char> range() const { return {reinterpret_cast<const char*>(low_), high_ - low_}; }
    bool needs(const LinkedObject& other) const;
    bool is_program() const;

    // Each entry of its table of symbols: `visit(name, symbol)`.
    template <class Visit>
    void for_each_symbol(Visit visit) const {
        for (Elf64_Sym& symbol : symbols()) visit(strings_ + symbol.st_name, symbol);
    }

    Definition definition_of(const Elf64_Sym& symbol) const;

    // Each word that the loader fills with the address of a symbol: `visit(name, word, is_for_calls_only)`.
    // `with_data` adds the pointers among its variables.
    template <class Visit>
    void for_each_import(bool with_data, Visit visit) const {
        for (const std::span<const Elf64_Rela> relocations : {call_relocations_, other_relocations_}) {
            for (const Elf64_Rela& relocation : relocations) {
                const uint32_t type = ELF64_R_TYPE(relocation.r_info);
                if ((type == arch::call_relocation || type == arch::address_relocation ||
                     (type == arch::pointer_relocation && with_data)) &&
                    relocation.r_addend == 0)
                    visit(strings_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name,
                          reinterpret_cast<void**>(bias_ + relocation.r_offset), type == arch::call_relocation);
            }
        }
    }

    // The first changes such a word, if it is still as `expected`. The second makes the loader take `function` for
    // one of its symbols, and the third pass over one. `protect_again` must follow each.
    bool replace(void** word, void* expected, void* wanted);
    bool redefine(Elf64_Sym& symbol, void* function);
    void undefine(Elf64_Sym& symbol);
    void protect_again();

private:
    // Pages that are read-only but while they are being changed.
    struct Guarded {
        std::span<char> pages;
        int protection = 0;
        bool is_open = false;

        bool open_for(const void* address);
        void close();
    };

    bool open_for(const Elf64_Sym& symbol);
    void read_dynamic_section();
    std::span<Elf64_Sym> symbols() const;
    const Elf64_Phdr* segment_of(const void* address) const;

    uintptr_t bias_;
    std::span<const Elf64_Phdr> segments_;
    uintptr_t low_ = UINTPTR_MAX;
    uintptr_t high_ = 0;
    Guarded relocated_;
    Guarded symbol_pages_;

    const Elf64_Dyn* dynamic_ = nullptr;
    Elf64_Sym* symbols_ = nullptr;
    const char* strings_ = nullptr;
    const char* soname_ = "";
    const uint32_t* gnu_hash_ = nullptr;
    const uint32_t* old_hash_ = nullptr;
    const uint16_t* versions_ = nullptr;
    std::span<const Elf64_Rela> call_relocations_;
    std::span<const Elf64_Rela> other_relocations_;
};

// The preloaded library's place in the loader's list, which is read without the lock.
const link_map* own_link_map();

// Calls `visit(object)` for each in the order of loading, with the list locked, until that returns true. The thread
// that holds the lock may take it again.
template <class Visit>
bool find_loaded(Visit visit) {
    const auto step = [](dl_phdr_info* loaded, size_t /*size*/, void* data) {
        return int{(*static_cast<Visit*>(data))(*loaded)};
    };
    return dl_iterate_phdr(step, &visit) != 0;
}

}  // namespace parscope::runtime
