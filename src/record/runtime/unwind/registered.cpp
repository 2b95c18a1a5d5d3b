#include "record/runtime/unwind/registered.hpp"

#include <unistd.h>

#include <array>
#include <bit>
#include <new>

#include "record/channel/hash.hpp"
#include "record/channel/layout.hpp"
#include "record/clock/clock.hpp"
#include "record/generated/jit_interface.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/lazy_array.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::runtime {
namespace {

using generated::Entry;
using generated::List;

constexpr uint32_t max_lists = 16;
constexpr uint32_t usual_sections = 16;
constexpr uint32_t no_section = UINT32_MAX;

struct Watched {
    Range data;
    std::atomic<uintptr_t> list;  // 0 until it is found
    std::atomic<uint64_t> read_in;
};

struct Registry {
    Watched watched[max_lists] = {};
    std::atomic<uint32_t> lists{0};
    std::atomic<uint32_t> sections{0};
    std::atomic<pid_t> reader{0};  // a process's id, so that a forked child never finds it taken
    std::atomic<Nanoseconds> next_search{};
    std::atomic<uint16_t> hints[256] = {};
    LazyArray<Range, usual_sections, generated::max_objects> ranges;
    LazyArray<RegisteredCode, usual_sections, generated::max_objects> code;
};
constinit Registry registry;

// An object as it is now.
struct Object {
    Entry entry;
    Elf64_Ehdr header;
    Elf64_Shdr symbols{};
    uint64_t fingerprint = 0;
    Range code;  // its first section of that
};

Range range_in(const Object& object, const Elf64_Shdr& section) {
    const uintptr_t start = object.entry.object + section.sh_offset;
    return object.entry.holds(section) ? Range{start, start + section.sh_size} : Range();
}

Range loaded_range(const Elf64_Shdr& section) { return {section.sh_addr, section.sh_addr + section.sh_size}; }

Range section_of(const Object& object, uint32_t index) {
    Elf64_Shdr section;
    const uintptr_t address = object.entry.object + object.header.e_shoff + index * sizeof section;
    const bool is_read = index < object.header.e_shnum && copy_if_readable(&section, address, sizeof section);
    return is_read ? range_in(object, section) : Range();
}

// An object that takes a freed one's place may have the same entry and size too, so its names are compared.
bool read_object(uintptr_t entry, Object& object) {
    constexpr size_t max_name_words = 128;
    if (!copy_if_readable(&object.entry, entry, sizeof object.entry) ||
        !generated::read_header(object.entry, copy_if_readable, object.header))
        return false;
    uint64_t& hash = object.fingerprint = channel::mix(entry, object.entry.object);
    const auto note = [&](size_t, const Elf64_Shdr& section) {
        hash = channel::mix(hash + section.sh_addr, section.sh_size);
        if (section.sh_type == SHT_SYMTAB) object.symbols = section;
        if (object.code.high == 0 && generated::is_loaded_code(section)) object.code = loaded_range(section);
    };
    if (!generated::for_each_section(object.entry, object.header, copy_if_readable, note)) return false;
    const Range names = section_of(object, object.symbols.sh_link);
    const size_t words = std::min((names.high - names.low) / sizeof hash, max_name_words);
    return generated::for_each_item<uint64_t>(names.low, words, copy_if_readable,
                                              [&](size_t, uint64_t word) { hash = channel::mix(hash, word); });
}

// Where the unwinder may read it.
Range frames_of(const Object& object) {
    const Range names = section_of(object, object.header.e_shstrndx);
    Range frames;
    generated::for_each_section(object.entry, object.header, copy_if_readable, [&](size_t, const Elf64_Shdr& section) {
        char name[sizeof ".eh_frame"];
        if (section.sh_addr != 0 && section.sh_size < object.entry.size && (section.sh_flags & SHF_EXECINSTR) == 0 &&
            copy_if_readable(name, names.low + section.sh_name, sizeof name) &&
            memcmp(name, ".eh_frame", sizeof name) == 0)
            frames = loaded_range(section);
    });
    for (uintptr_t page = frames.low & -min_page; page < frames.high; page += min_page)
        if (!is_page_readable(page)) return {};
    return frames.low < frames.high ? frames : Range();
}

uint32_t latest_holder(uintptr_t address) {
    std::atomic<uint16_t>& hint = registry.hints[(address >> 8) * 0x9e3779b97f4a7c15 >> 56];
    const auto is_holder = [&](uint32_t number) {
        return registry.ranges[number].holds(address) && !registry.code[number].is_replaced;
    };
    uint32_t number = registry.sections.load(std::memory_order_acquire);
    if (const uint32_t hinted = hint.load(std::memory_order_relaxed); hinted < number && is_holder(hinted))
        return hinted;
    while (number-- > 0 && !is_holder(number)) continue;
    if (number != no_section) hint.store(number, std::memory_order_relaxed);
    return number;
}

bool replace_earlier(Range range, uint32_t count) {
    bool has_any = false;
    for (uint32_t number = 0; number < count; number++) {
        const Range earlier = registry.ranges[number];
        if (earlier.low < range.high && range.low < earlier.high) registry.code[number].is_replaced = has_any = true;
    }
    return has_any;
}

void add_object(const Object& object, uintptr_t entry, uint32_t list) {
    constexpr uintptr_t block = 64;  // rules are cached by these, so offsets keep their low bits
    const Range frames = frames_of(object);
    const uint32_t first = registry.sections;
    const auto add_section = [&](size_t index, const Elf64_Shdr& section) {
        const uint32_t number = registry.sections;
        if (!generated::is_loaded_code(section) || registry.ranges.make(number) == nullptr ||
            registry.code.make(number) == nullptr)
            return;
        registry.ranges[number] = loaded_range(section);
        new (&registry.code[number])
            RegisteredCode{.object = {object.entry.object, object.entry.object + object.entry.size},
                           .symbols = range_in(object, object.symbols),
                           .frames = frames,
                           .base = section.sh_addr & -block,
                           .symbol_base = object.header.e_type == ET_REL ? section.sh_addr : 0,
                           .entry = entry,
                           .fingerprint = object.fingerprint,
                           .first = first,
                           .section = static_cast<uint16_t>(index),
                           .list = static_cast<uint8_t>(list),
                           .replaces = replace_earlier(loaded_range(section), number)};
        registry.sections.store(number + 1, std::memory_order_release);
    };
    generated::for_each_section(object.entry, object.header, copy_if_readable, add_section);
}

// Up to the first that is known.
void add_objects_from(uintptr_t entry, uintptr_t Entry::*onward, uint32_t list) {
    for (uint32_t seen = 0; entry != 0 && seen < generated::max_objects; seen++) {
        Object object{};
        if (read_object(entry, object) && object.code.high != 0) {
            const uint32_t known = latest_holder(object.code.low);
            if (known != no_section && registry.code[known].fingerprint == object.fingerprint) return;
            if (registry.code.make(registry.sections) == nullptr) return;
            add_object(object, entry, list);
        }
        entry = object.entry.*onward;
    }
}

// Its library may be gone.
List list_at(uintptr_t address) {
    Readable memory;
    uintptr_t words[3] = {};
    for (size_t i = 0; i < std::size(words); i++)
        if (address == 0 || !memory.word(address + i * sizeof *words, words[i])) return {};
    return std::bit_cast<List>(words);
}

uint64_t state_of(const List& list) { return channel::mix(list.first + list.last_action, list.last_changed); }

bool may_be_list(const List& list) {
    constexpr uint32_t unregistering = 2;
    return list.version == 1 && list.last_action <= unregistering && list.first >= min_page && list.first % 8 == 0;
}

// An empty list cannot be told from other data, but neither is it needed yet.
uintptr_t search_for_list(Range data) {
    uintptr_t found = 0;
    const auto consider = [&](size_t place, uint64_t word) {
        if (found != 0 || !may_be_list(std::bit_cast<List>(std::array{word, uint64_t{0}, uint64_t{min_page}}))) return;
        const uintptr_t address = data.low + place * sizeof word;
        const List list = list_at(address);
        Object object{};
        if (may_be_list(list) && read_object(list.first, object) && object.entry.previous == 0) found = address;
    };
    generated::for_each_item<uint64_t>(data.low, (data.high - data.low) / sizeof(uint64_t), copy_if_readable, consider);
    return found;
}

// Most compilers add at the front.
void read_list(uint32_t number) {
    constexpr uint32_t registering = 1;
    Watched& watched = registry.watched[number];
    const List list = list_at(watched.list);
    if (may_be_list(list)) {
        add_objects_from(list.first, &Entry::next, number);
        if (list.last_action == registering && list.last_changed != list.first)
            add_objects_from(list.last_changed, &Entry::previous, number);
    }
    watched.read_in = state_of(list);
}

// A thread that finds another at it goes without.
template <class Work>
void as_only_reader(Work work) {
    const pid_t process = getpid();
    if (registry.reader.exchange(process) == process) return;
    on_own_stack(work);
    registry.reader = 0;
}

// A list may have changed and look the same, or not be found yet. Looking takes a thousandth of the time at most.
void search_lists() {
    constexpr int64_t rest = 1000;
    constexpr Nanoseconds max_rest = clock::second / 10;
    const Nanoseconds start = clock::monotonic();
    if (start < registry.next_search.load()) return;
    as_only_reader([&] {
        for (uint32_t number = 0; number < registry.lists; number++) {
            Watched& watched = registry.watched[number];
            if (watched.list == 0) watched.list = search_for_list(watched.data);
            read_list(number);
        }
        const Nanoseconds end = clock::monotonic();
        registry.next_search = end + std::min<Nanoseconds>((end - start) * rest, max_rest);
    });
}

bool is_linked(const RegisteredCode& code, const List& list) {
    Object object{};
    if (!read_object(code.entry, object) || object.fingerprint != code.fingerprint) return false;
    Entry before{.next = list.first};
    if (object.entry.previous != 0 && !copy_if_readable(&before, object.entry.previous, sizeof before)) return false;
    return before.next == code.entry;
}

// A list that looks the same has seldom changed, unless its latest entry was freed and made again.
bool is_still_there(RegisteredCode& code) {
    const List list = list_at(registry.watched[code.list].list);
    const Nanoseconds now = clock::monotonic();
    const Nanoseconds trusted = code.entry == list.last_changed ? clock::millisecond / 10 : clock::second / 4;
    if (code.seen_in == state_of(list) && now - code.seen_at.load() < trusted) return true;
    bool is_there = false;
    on_own_stack([&] { is_there = is_linked(code, list); });
    code.seen_in = is_there ? state_of(list) : 0;
    code.seen_at = now;
    if (!is_there) registry.watched[code.list].read_in = 0;
    return is_there;
}

uint32_t present_holder(uintptr_t address) {
    const uint32_t number = latest_holder(address);
    return number != no_section && is_still_there(registry.code[number]) ? number : no_section;
}

}  // namespace

void watch_for_registered_code(Range data) {
    const uint32_t count = registry.lists;
    const auto is_same = [&](const Watched& watched) { return watched.data.low == data.low; };
    if (count == max_lists || std::any_of(registry.watched, registry.watched + count, is_same)) return;
    registry.watched[count].data = data;
    if (data.high - data.low == sizeof(List)) registry.watched[count].list = data.low;
    registry.lists = count + 1;
    registry.next_search = Nanoseconds();
}

Placement registered_placement_of(uintptr_t address) {
    const KeepErrno keep;
    uint32_t number = present_holder(address);
    if (number == no_section) {
        const uint32_t known = registry.sections;
        for (uint32_t list = 0; list < registry.lists; list++) {
            const Watched& watched = registry.watched[list];
            if (watched.list != 0 && watched.read_in != state_of(list_at(watched.list)))
                as_only_reader([list] { read_list(list); });
        }
        if (registry.sections == known) search_lists();
        if (registry.sections == known || (number = present_holder(address)) == no_section) return {};
    }
    const RegisteredCode& code = registry.code[number];
    return {.mapped = registry.ranges[number],
            .bias = code.base - (uint64_t{number} << channel::section_shift),
            .module = channel::registered_module,
            .table = {.entries = code.frames}};
}

RegisteredCode* registered_code(uint32_t number) {
    return number < registry.sections ? &registry.code[number] : nullptr;
}

Range registered_function_at(const Placement& placement, uintptr_t address) {
    const RegisteredCode& code = registry.code[channel::section_number(placement.locate(address))];
    Range function;
    const auto consider = [&](size_t, const Elf64_Sym& symbol) {
        const Range range{code.symbol_base + symbol.st_value, code.symbol_base + symbol.st_value + symbol.st_size};
        if (symbol.st_shndx == code.section && range.holds(address)) function = range;
    };
    on_own_stack([&] {
        const size_t count = (code.symbols.high - code.symbols.low) / sizeof(Elf64_Sym);
        generated::for_each_item<Elf64_Sym>(code.symbols.low, count, copy_if_readable, consider);
    });
    return function;
}

}  // namespace parscope::runtime
