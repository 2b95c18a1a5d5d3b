// A thing that a probe keeps figures about, such as a file or a region. record/channel/form.hpp says how to declare
// them. All here may be called in a signal handler.
#pragma once

#include <initializer_list>
#include <string_view>

#include "record/channel/form.hpp"
#include "record/runtime/shared.hpp"

namespace parscope::runtime {

// Nothing here can be changed later.
struct Description {
    std::initializer_list<std::string_view> texts;  // in the order of the form's
    uint16_t thread = channel::whole_process;
    RecordId parent = 0;
    channel::CodeAddress place = 0;
};

// Its figures begin as 0. In a forked child it is of no more use, and a probe must make another.
template <class Figures>
struct Entry {
    static inline constinit Figures nowhere{};

    RecordId id = 0;  // 0 if there was no room: the figures can be written to all the same
    Figures* figures = &nowhere;

    Figures* operator->() const { return figures; }
};

// Where a form's text lies in the shared memory.
using SharedForm = std::atomic<uint64_t>;

// 0, with the loss counted, when there is no room.
RecordId add_entry_record(std::string_view form, SharedForm& known, size_t size, const Description& description);

template <class Figures>
Entry<Figures> add_entry(const Description& description) {
    static constinit SharedForm known{0};
    const RecordId id = add_entry_record(Figures::form, known, sizeof(Figures), description);
    if (id == 0) return {};
    return {id, reinterpret_cast<Figures*>(shared.base + record<channel::EntryRecord>(id).figures)};
}

// For a figure that several threads write.
template <class Figure>
[[gnu::always_inline]] inline void add_atomically(Figure& figure, std::type_identity_t<Figure> more) {
    std::atomic_ref(figure).fetch_add(more, std::memory_order_relaxed);
}

}  // namespace parscope::runtime
