#include "record/runtime/series.hpp"

#include <algorithm>
#include <cstring>

#include "record/runtime/own_stack.hpp"

namespace parscope::runtime {
namespace {

// Two threads may both share it, which costs only the room.
channel::Offset share_form(std::string_view form, SharedForm& known) {
    const uint64_t earlier = known.load(std::memory_order_acquire);
    if (earlier >> 32 == shared.generation) return static_cast<channel::Offset>(earlier);
    const channel::Offset offset = take_buffer(form.size());
    if (offset == 0) return 0;
    memcpy(shared.base + offset, form.data(), form.size());
    known.store(uint64_t{shared.generation} << 32 | offset, std::memory_order_release);
    return offset;
}

std::string_view as_stored(std::string_view text) {
    text = {text.data(), std::min<size_t>(text.size(), channel::longest_text)};
    return {text.data(), std::min(text.size(), text.find('\0'))};
}

RecordId share_entry(std::string_view form, SharedForm& known, size_t size, const Description& description) {
    channel::EntryRecord entry{.thread = description.thread,
                               .parent = description.parent,
                               .form = share_form(form, known),
                               .form_size = static_cast<uint32_t>(form.size()),
                               .place = description.place};
    for (const std::string_view text : description.texts) entry.texts_size += as_stored(text).size() + 1;
    entry.figures = entry.form == 0 ? 0 : take_buffer(size + entry.texts_size);
    if (entry.figures == 0) return 0;
    entry.texts = entry.figures + size;
    char* end = shared.base + entry.texts;
    for (const std::string_view text : description.texts) {
        const std::string_view stored = as_stored(text);
        end = std::copy(stored.begin(), stored.end(), end) + 1;
    }
    if (description.place != 0) share_module_of(description.place);
    return add_record(entry);
}

}  // namespace

RecordId add_entry_record(std::string_view form, SharedForm& known, size_t size, const Description& description) {
    RecordId id = 0;
    if (shared.base != nullptr) on_own_stack([&] { id = share_entry(form, known, size, description); });
    return id;
}

}  // namespace parscope::runtime
