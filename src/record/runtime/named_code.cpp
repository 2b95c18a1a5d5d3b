#include "record/runtime/named_code.hpp"

#include <algorithm>
#include <array>

#include "record/channel/hash.hpp"
#include "record/runtime/mappings.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/shared.hpp"

namespace parscope::runtime {
namespace {

using channel::NamedRecord;

constexpr uint32_t max_named = 48'000;
constexpr uint64_t record_mask = (uint64_t{1} << 20) - 1;
static_assert(Pieces::max_bytes / 16 / channel::record_size <= record_mask);

// Each word is a record's id, below the high bits of the hash of its names.
using NamedTable = std::array<std::atomic<uint64_t>, 1 << 16>;

constinit std::atomic<NamedTable*> named_table{nullptr};
constinit std::atomic<uint32_t> named_count{0};

RecordId share_names(schema::CodeKind kind, const std::array<std::string_view, 3>& texts) {
    NamedRecord named{.code = kind};
    for (const std::string_view text : texts) named.texts_size += text.size() + 1;
    named.texts = named_count++ < max_named ? take_buffer(named.texts_size) : 0;
    if (named.texts == 0) return 0;
    char* end = shared.base + named.texts;
    for (const std::string_view text : texts) end = std::ranges::copy(text, end).out + 1;
    return add_record(named);
}

// Of two threads that add one function at once, the loser's record serves only that once.
RecordId record_of(const NamedFunction& named, NamedTable& table) {
    std::array texts{named.function, named.file, named.module};
    auto hash = static_cast<uint64_t>(named.kind);
    for (std::string_view& text : texts) {
        text = {text.data(), std::min({text.size(), text.find('\0'), size_t{channel::max_text_size}})};
        for (const unsigned char letter : text) hash = hash * 0x100000001b3 + letter;
        hash = channel::mix(hash, text.size());
    }
    for (uint64_t place = hash;; place++) {
        std::atomic<uint64_t>& entry = table[place % table.size()];
        uint64_t known = entry.load(std::memory_order_acquire);
        if (known == 0) {
            const RecordId id = share_names(named.kind, texts);
            if (id != 0) entry.compare_exchange_strong(known, (hash & ~record_mask) | id);
            return id;
        }
        if ((known ^ hash) <= record_mask) return known & record_mask;
    }
}

PARSCOPE_PROBE(.begin_process = [] {
    if (NamedTable* parents = named_table.exchange(nullptr)) unmap_private(parents, sizeof *parents);
    named_count = 0;
});

}  // namespace

channel::CodeAddress name_code(const NamedFunction& named) {
    NamedTable* const table = shared.base == nullptr ? nullptr : mapped_once(named_table);
    const RecordId id = table != nullptr ? record_of(named, *table) : 0;
    if (id == 0) count_loss(schema::Loss::named_code);
    return id == 0 ? 0 : channel::named_module << channel::module_shift | uint64_t{id} << channel::line_bits;
}

}  // namespace parscope::runtime
