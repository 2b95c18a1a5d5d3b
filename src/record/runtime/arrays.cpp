#include "record/runtime/arrays.hpp"

#include <algorithm>
#include <bit>

#include "record/runtime/flat_map.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/range_tree.hpp"

namespace parscope::runtime {

constinit std::atomic<uint8_t> beginnings[beginnings_size];
alignas(64) constinit std::atomic<uint64_t> arrays_version{1};

namespace {

constexpr uint32_t max_names = 4096;
constexpr int zone_bits = 26;  // glibc gives threads arenas of this size, so they seldom meet at a shelf
constexpr size_t shelf_count = 64;

struct alignas(64) Shelf {
    SpinLock lock;
    RangeTree<Block> blocks;
};

// Names do not overlap. One that begins in a block ends in it too, and holds bytes that it took from that.
struct Named {
    uintptr_t begin;
    uintptr_t end;
    Account* account;
    bool is_in_block;
};

// The names' lock comes before a shelf's, and that before an account's.
struct Arrays {
    Shelf shelves[shelf_count];
    std::atomic<uint64_t> used_shelves{0};
    std::atomic<bool> has_names{false};
    SpinLock names_lock;
    RangeTree<Named> names;
    FlatMap<Account*> accounts;  // by a hash of the name and the place
};
constinit Arrays arrays;

size_t shelf_of(uintptr_t begin) { return (begin >> zone_bits) % shelf_count; }

// A count that has overflowed stays.
void count_beginning(uintptr_t begin, int more) {
    std::atomic<uint8_t>& count = beginnings_at(begin);
    for (uint8_t known = count.load(std::memory_order_relaxed);
         known != UINT8_MAX && !count.compare_exchange_weak(known, known + more, std::memory_order_relaxed);)
        continue;
    arrays_version.fetch_add(1, std::memory_order_relaxed);
}

// Calls `visit` under the lock for the block that holds the address. If there is none, it narrows `gap`.
template <class Visit>
bool visit_block_at(uintptr_t address, AddressRange& gap, Visit visit) {
    for (uint64_t rest = arrays.used_shelves.load(std::memory_order_relaxed); rest != 0; rest &= rest - 1) {
        Shelf& shelf = arrays.shelves[std::countr_zero(rest)];
        const Locked locked(shelf.lock);
        const auto [before, after] = shelf.blocks.around(address);
        if (before != nullptr && address - before->begin < before->size) {
            visit(*before);
            return true;
        }
        if (before != nullptr) gap.begin = std::max(gap.begin, before->begin + before->size);
        if (after != nullptr) gap.end = std::min(gap.end, after->begin);
    }
    return false;
}

// From here on, under the names' lock.
bool add_name(const Named& named) {
    if (named.begin >= named.end || !arrays.names.insert(named)) return false;
    count_beginning(named.begin, 1);
    return true;
}

void remove_name(const Named& named) {
    arrays.names.remove(named.begin);
    count_beginning(named.begin, -1);
}

std::optional<Named> name_within(uintptr_t begin, uintptr_t end) {
    const Named* last = arrays.names.around(end - 1).before;
    return last != nullptr && last->end > begin ? std::optional(*last) : std::nullopt;
}

// What lies outside keeps its name.
void unname(uintptr_t begin, uintptr_t end) {
    while (const std::optional<Named> old = name_within(begin, end)) {
        remove_name(*old);
        add_name({old->begin, begin, old->account, old->is_in_block});
        add_name({end, old->end, old->account, old->is_in_block});
        const size_t bytes = std::min(end, old->end) - std::max(begin, old->begin);
        const auto give_back = [&](Block& block) {
            old->account->move_to(*block.account, bytes, block.after_peak, false);
            block.unnamed += bytes;
        };
        if (AddressRange gap; !old->is_in_block || !visit_block_at(old->begin, gap, give_back))
            old->account->remove(bytes);
    }
}

// `place` is the account of the block's allocation, or 0. Once there are many, a name goes without its place.
Account* account_named(std::string_view name, RecordId place) {
    uint64_t key = channel::mix(0, place);
    for (const char letter : name) key = channel::mix(key, static_cast<unsigned char>(letter));
    if (Account** known = arrays.accounts.find(key | 1)) return *known;
    if (place != 0 && arrays.accounts.size() >= max_names) return account_named(name, 0);
    Account** added = arrays.accounts.size() < 2 * max_names ? arrays.accounts.insert(key | 1) : nullptr;
    if (added == nullptr || (*added = make<Account>()) == nullptr) return nullptr;
    (*added)->share({.labels = {.name = name}, .parent = place});
    return *added;
}

}  // namespace

void name_array(const void* begin, size_t bytes, std::string_view name) {
    const auto first = reinterpret_cast<uintptr_t>(begin);
    if (shared.base == nullptr || in_arrays != 0 || first == 0 || name.empty()) return;
    if (bytes == 0 || bytes > size_t{1} << 48 || first + bytes < first) return;
    const KeepErrno keep;
    const InArrays inside;
    const Locked locked(arrays.names_lock);
    AddressRange gap;
    RecordId place = 0;
    const bool is_in_block = visit_block_at(first, gap, [&](const Block& block) {
        gap.end = block.begin + block.size;
        place = block.account->id();
    });
    const Named named{first, std::min(first + bytes, gap.end), account_named(name, place), is_in_block};
    if (named.account == nullptr) return count_loss(schema::Loss::allocations_not_followed);
    const std::optional<Named> old = name_within(first, named.end);
    if (old && old->begin == first && old->end == named.end && old->account == named.account) return;

    arrays.has_names = true;
    unname(first, named.end);
    if (!add_name(named)) return;
    const size_t size = named.end - first;
    const auto take_over = [&](Block& block) {
        block.account->move_to(*named.account, size, block.after_peak, size == block.size && !old);
        named.account->count_part(size);
        block.unnamed -= size;
    };
    if (!named.is_in_block || !visit_block_at(first, gap, take_over)) named.account->add(size);
}

void unname_array(const void* begin, size_t bytes) {
    const auto first = reinterpret_cast<uintptr_t>(begin);
    if (in_arrays != 0 || first == 0 || first + bytes <= first) return;
    const KeepErrno keep;
    const InArrays inside;
    const Locked locked(arrays.names_lock);
    // A name in a block ends with that.
    if (const std::optional<Named> old = name_within(first, first + 1); old && !old->is_in_block)
        unname(first, first + bytes);
}

void put_back(const Block& block) {
    const size_t number = shelf_of(block.begin);
    if ((arrays.used_shelves.load(std::memory_order_relaxed) >> number & 1) == 0)
        arrays.used_shelves |= uint64_t{1} << number;
    const Locked locked(arrays.shelves[number].lock);
    if (arrays.shelves[number].blocks.insert(block)) return count_beginning(block.begin, 1);
    block.account->remove(block.unnamed);
    count_loss(schema::Loss::allocations_not_followed);
}

void add_block(const void* begin, size_t bytes, Account& account) {
    const auto first = reinterpret_cast<uintptr_t>(begin);
    // What is still known here was freed in a way that the probe does not see.
    if (may_be_known(begin)) end_block(begin, take_block(begin));
    if (bytes != 0 && arrays.has_names.load(std::memory_order_relaxed)) {
        const Locked locked(arrays.names_lock);
        unname(first, first + bytes);
    }
    put_back({first, bytes, &account, bytes, account.add(bytes)});
}

std::optional<Block> take_block(const void* begin) {
    const auto first = reinterpret_cast<uintptr_t>(begin);
    Shelf& shelf = arrays.shelves[shelf_of(first)];
    const Locked locked(shelf.lock);
    const std::optional<Block> block = shelf.blocks.remove(first);
    if (block) count_beginning(first, -1);
    return block;
}

void end_block(const void* begin, const std::optional<Block>& taken) {
    if (taken) taken->account->remove(taken->unnamed);
    if (taken ? taken->unnamed == taken->size : !arrays.has_names.load(std::memory_order_relaxed)) return;
    const auto first = reinterpret_cast<uintptr_t>(begin);
    const Locked locked(arrays.names_lock);
    while (const std::optional<Named> old = name_within(first, first + (taken ? taken->size : 1))) {
        if (old->begin < first) break;  // the program's own pool, say
        remove_name(*old);
        old->account->remove(old->end - old->begin);
    }
}

AddressRange range_at(uintptr_t address) {
    if (in_arrays != 0) return {address, address};
    const InArrays inside;
    AddressRange found;
    if (arrays.has_names.load(std::memory_order_relaxed)) {
        const Locked locked(arrays.names_lock);
        const auto [before, after] = arrays.names.around(address);
        if (before != nullptr && address < before->end) return {before->begin, before->end, before->account};
        found = {before != nullptr ? before->end : 0, after != nullptr ? after->begin : UINTPTR_MAX};
    }
    visit_block_at(address, found, [&](const Block& block) {
        found = {std::max(found.begin, block.begin), std::min(found.end, block.begin + block.size), block.account};
    });
    return found;
}

// The counts of beginnings stay: too many cost only a search.
void forget_arrays() {
    new (&arrays) Arrays();
    arrays_version++;
}

}  // namespace parscope::runtime
