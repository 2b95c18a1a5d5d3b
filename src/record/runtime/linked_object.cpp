#include "record/runtime/linked_object.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "record/runtime/wrappers.hpp"

// The linker defines it.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

namespace parscope::runtime {
namespace {

uint32_t old_hash_of(std::string_view name) {
    uint32_t hash = 0;
    for (const unsigned char letter : name) {
        hash = (hash << 4) + letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

}  // namespace

LinkedObject::LinkedObject(const dl_phdr_info& loaded)
    : bias_(loaded.dlpi_addr), segments_(loaded.dlpi_phdr, loaded.dlpi_phnum) {
    for (const Elf64_Phdr& segment : segments_) {
        const uintptr_t start = bias_ + segment.p_vaddr;
        const uintptr_t end = start + segment.p_memsz;
        if (segment.p_type == PT_LOAD) {
            low_ = std::min(low_, start);
            high_ = std::max(high_, end);
        } else if (segment.p_type == PT_DYNAMIC) {
            dynamic_ = reinterpret_cast<const Elf64_Dyn*>(start);
        } else if (segment.p_type == PT_GNU_RELRO) {
            const uintptr_t page = getauxval(AT_PAGESZ);
            relocated_ = {{reinterpret_cast<char*>(start & -page), reinterpret_cast<char*>(end & -page)}, PROT_READ};
        }
    }
    if (dynamic_ != nullptr) read_dynamic_section();
}

void LinkedObject::read_dynamic_section() {
    uint64_t values[DT_NUM] = {};
    uint64_t gnu_hash = 0;
    uint64_t versions = 0;
    size_t without_symbols = 0;
    for (const Elf64_Dyn* entry = dynamic_; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag > 0 && entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_val;
        if (entry->d_tag == DT_GNU_HASH) gnu_hash = entry->d_un.d_val;
        if (entry->d_tag == DT_VERSYM) versions = entry->d_un.d_val;
        if (entry->d_tag == DT_RELACOUNT) without_symbols = entry->d_un.d_val;
    }
    // The loader has moved these addresses, unless the section is read-only.
    const auto at = [&](uintptr_t address) {
        auto* as_it_is = reinterpret_cast<void*>(address);
        return address == 0 || holds(as_it_is) ? as_it_is : reinterpret_cast<void*>(address + bias_);
    };
    const auto relocations = [&](int table, int size) {
        return std::span(static_cast<const Elf64_Rela*>(at(values[table])),
                         values[table] == 0 ? 0 : values[size] / sizeof(Elf64_Rela));
    };
    if (values[DT_SYMTAB] == 0 || values[DT_STRTAB] == 0) return;
    symbols_ = static_cast<Elf64_Sym*>(at(values[DT_SYMTAB]));
    strings_ = static_cast<const char*>(at(values[DT_STRTAB]));
    soname_ = strings_ + values[DT_SONAME];
    gnu_hash_ = static_cast<const uint32_t*>(at(gnu_hash));
    old_hash_ = static_cast<const uint32_t*>(at(values[DT_HASH]));
    versions_ = static_cast<const uint16_t*>(at(versions));
    call_relocations_ = relocations(DT_JMPREL, DT_PLTRELSZ);
    other_relocations_ = relocations(DT_RELA, DT_RELASZ);
    other_relocations_ = other_relocations_.subspan(std::min(without_symbols, other_relocations_.size()));
}

// The table's size is stated nowhere, but the last chain of hashes ends with it.
std::span<Elf64_Sym> LinkedObject::symbols() const {
    if (gnu_hash_ == nullptr || gnu_hash_[0] == 0) return {symbols_, old_hash_ != nullptr ? old_hash_[1] : 0};
    const std::span buckets(gnu_hash_ + 4 + 2 * gnu_hash_[2], gnu_hash_[0]);
    const uint32_t first_hashed = gnu_hash_[1];
    uint32_t last = std::ranges::max(buckets);
    if (last < first_hashed) return {symbols_, first_hashed};
    while ((buckets.data()[buckets.size() + last - first_hashed] & 1) == 0) last++;
    return {symbols_, last + 1};
}

Definition LinkedObject::definition_of(const Elf64_Sym& symbol) const {
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return {};
    void* const bound = reinterpret_cast<void*>(bias_ + symbol.st_value);
    return {holds(bound) ? bound : unwrapped(bound), bound, ELF64_ST_TYPE(symbol.st_info) == STT_FUNC};
}

// The Bloom filter of the GNU hash table.
bool LinkedObject::may_define(uint32_t hash) const {
    if (gnu_hash_ == nullptr || gnu_hash_[2] == 0) return true;
    const uint64_t word = reinterpret_cast<const uint64_t*>(gnu_hash_ + 4)[hash / 64 & (gnu_hash_[2] - 1)];
    return (word >> hash % 64 & word >> (hash >> gnu_hash_[3]) % 64 & 1) != 0;
}

Definition LinkedObject::find(const SymbolName& name, const void* address) const {
    Definition found;
    if (!may_define(name.hash)) return found;
    const auto consider = [&](uint32_t symbol) {
        constexpr uint16_t old_version = 0x8000;
        if (name.text != strings_ + symbols_[symbol].st_name) return;
        Definition version = definition_of(symbols_[symbol]);
        version.symbol = symbols_ + symbol;
        const bool is_old = versions_ != nullptr && (versions_[symbol] & old_version) != 0;
        if (!version || (address != nullptr && version.address != address)) return;
        const bool is_only_one = !found && !is_old;
        if (!found || !is_old) found = version;
        found.is_plain = is_only_one && version.is_plain;
    };
    if (gnu_hash_ != nullptr && gnu_hash_[0] != 0) {
        const uint32_t bucket_count = gnu_hash_[0];
        const uint32_t first_hashed = gnu_hash_[1];
        const uint32_t* buckets = gnu_hash_ + 4 + 2 * gnu_hash_[2];
        for (uint32_t symbol = buckets[name.hash % bucket_count]; symbol != 0; symbol++) {
            const uint32_t hash = buckets[bucket_count + symbol - first_hashed];
            if ((hash ^ name.hash) <= 1) consider(symbol);
            if ((hash & 1) != 0) break;
        }
    } else if (old_hash_ != nullptr && old_hash_[0] != 0) {
        const uint32_t* buckets = old_hash_ + 2;
        const uint32_t* chains = buckets + old_hash_[0];
        for (uint32_t symbol = buckets[old_hash_of(name.text) % old_hash_[0]]; symbol != 0; symbol = chains[symbol])
            consider(symbol);
    }
    return found;
}

void* LinkedObject::function(const SymbolName& name) const {
    const Definition found = find(name);
    return found.is_plain ? found.address : nullptr;
}

bool LinkedObject::needs(const LinkedObject& other) const {
    for (const Elf64_Dyn* entry = dynamic_; strings_ != nullptr && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(strings_ + entry->d_un.d_val, other.soname_) == 0) return true;
    return false;
}

bool LinkedObject::is_program() const {
    const Elf64_Phdr* first = nullptr;
    find_loaded([&](const dl_phdr_info& loaded) { return (first = loaded.dlpi_phdr) != nullptr; });
    return first == segments_.data();
}

const Elf64_Phdr* LinkedObject::segment_of(const void* address) const {
    const auto found = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD &&
               reinterpret_cast<uintptr_t>(address) - bias_ - segment.p_vaddr < segment.p_memsz;
    });
    return found == segments_.end() ? nullptr : &*found;
}

bool LinkedObject::Guarded::open_for(const void* address) {
    if (is_open || static_cast<size_t>(static_cast<const char*>(address) - pages.data()) >= pages.size()) return true;
    return is_open = mprotect(pages.data(), pages.size(), protection | PROT_WRITE) == 0;
}

void LinkedObject::Guarded::close() {
    if (is_open) mprotect(pages.data(), pages.size(), protection);
    is_open = false;
}

bool LinkedObject::replace(void** word, void* expected, void* wanted) {
    const Elf64_Phdr* segment = segment_of(word);
    return segment != nullptr && (segment->p_flags & PF_W) != 0 &&
           reinterpret_cast<uintptr_t>(word) % sizeof(void*) == 0 && relocated_.open_for(word) &&
           std::atomic_ref(*word).compare_exchange_strong(expected, wanted);
}

bool LinkedObject::open_for(const Elf64_Sym& symbol) {
    const Elf64_Phdr* segment = segment_of(&symbol);
    if (segment == nullptr) return false;
    if ((segment->p_flags & PF_W) == 0 && symbol_pages_.pages.empty()) {
        const uintptr_t page = getauxval(AT_PAGESZ);
        const auto end = reinterpret_cast<uintptr_t>(symbols_ + symbols().size());
        // Older linkers put the symbols among the code, which another thread may be running.
        symbol_pages_ = {{reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(symbols_) & -page),
                          reinterpret_cast<char*>((end + page - 1) & -page)},
                         PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0)};
    }
    return symbol_pages_.open_for(&symbol) && relocated_.open_for(&symbol);
}

bool LinkedObject::redefine(Elf64_Sym& symbol, void* function) {
    if (!open_for(symbol)) return false;
    symbol.st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol.st_info), STT_FUNC);
    std::atomic_ref(symbol.st_value).store(reinterpret_cast<uintptr_t>(function) - bias_);
    return true;
}

void LinkedObject::undefine(Elf64_Sym& symbol) {
    if (!open_for(symbol)) return;
    symbol.st_value = 0;
    symbol.st_shndx = SHN_UNDEF;
}

void LinkedObject::protect_again() {
    relocated_.close();
    symbol_pages_.close();
}

// Not by `_DYNAMIC`, which still names the old place once a packager's patchelf has moved that section.
const link_map* own_link_map() {
    const link_map* map = _r_debug.r_map;
    while (map != nullptr && map->l_addr != reinterpret_cast<uintptr_t>(__ehdr_start)) map = map->l_next;
    return map;
}

}  // namespace parscope::runtime
