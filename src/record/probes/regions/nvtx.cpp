// NVTX's ranges and marks. Its library, and its headers of version 3, load the tool that NVTX_INJECTION64_PATH names,
// and ask that for the functions.
#include <bit>

#include "record/probes/regions/foreign/foreign.hpp"
#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/ranges.hpp"
#include "record/probes/regions/stack.hpp"
#include "record/runtime/next.hpp"

namespace parscope::regions::nvtx {

struct Attributes {
    enum : int32_t { argb = 1 };
    enum : int32_t { narrow = 1, wide = 2, registered = 3 };

    uint16_t version;
    uint16_t size;
    uint32_t category;
    int32_t colour_type;
    uint32_t colour;
    int32_t payload_type;
    int32_t reserved;
    uint64_t payload;
    int32_t message_type;
    const void* message;
};

// The handle of a domain or of a registered string is a copy of its text.
using Handle = const char*;

namespace {

constexpr int not_tracked = -2;  // what a push or a pop returns without a tool

class Message {
public:
    explicit Message(const char* narrow) : text_(text_at(narrow)) {}
    explicit Message(const wchar_t* wide) { encode(wide); }
    explicit Message(const Attributes* given) {
        if (given == nullptr || given->size < sizeof *given) return;
        if (given->message_type == Attributes::wide) encode(static_cast<const wchar_t*>(given->message));
        if (given->message_type == Attributes::narrow || given->message_type == Attributes::registered)
            text_ = text_at(static_cast<const char*>(given->message));
        if (given->colour_type == Attributes::argb) colour_ = given->colour | 1U << 24;
    }
    Message(const Message&) = delete;
    Message& operator=(const Message&) = delete;

    Text text() const { return or_no_name(text_); }

    Naming naming() {
        for (int digit = 0; digit < 6; digit++) hex_[6 - digit] = "0123456789abcdef"[colour_ >> 4 * digit & 15];
        return {.name = text(), .colour = {hex_.data(), colour_ == 0 ? 0 : hex_.size()}};
    }

private:
    // As UTF-8, whatever the locale.
    void encode(const wchar_t* wide) {
        size_t size = 0;
        for (; wide != nullptr && *wide != 0 && size + 4 <= encoded_.size(); wide++) {
            const auto code = std::bit_cast<uint32_t>(*wide);
            const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
            encoded_[size++] = static_cast<char>(more == 0 ? code : 0xff80 >> more | (code >> 6 * more & 0x3f >> more));
            for (int i = more - 1; i >= 0; i--) encoded_[size++] = static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
        }
        text_ = {encoded_.data(), size};
    }

    Text text_;
    uint32_t colour_ = 0;
    std::array<char, 7> hex_{'#'};
    std::array<char, max_name_size> encoded_;
};

constinit std::atomic<uint64_t> last_range{0};

template <class Given>
int push_in(Handle domain, const Given* given) {
    const Entered tree;
    if (!tree) return not_tracked;
    Message message(given);
    begin_region(*tree, hash_of(message.text()), Family::nvtx, reinterpret_cast<uintptr_t>(domain),
                 [&] { return message.naming(); });
    return not_tracked;
}

int pop_in(Handle domain) {
    const Entered tree;
    if (!tree || ends_too_deep(*tree)) return not_tracked;
    Frame* frame = innermost(*tree, [&](const Frame& open) {
        return open.family == Family::nvtx && open.tag == reinterpret_cast<uintptr_t>(domain);
    });
    frame == nullptr ? warn_unbalanced("nvtxRangePop", {}) : end_frame(*tree, *frame);
    return not_tracked;
}

template <class Given>
uint64_t start_in(Handle /*domain*/, const Given* given) {
    const Entered tree;
    if (!tree) return 0;
    Message message(given);
    const uint64_t id = ++last_range;
    return start_range(id, message.naming()) ? id : 0;
}

void end_in(Handle /*domain*/, uint64_t id) {
    if (const Entered tree; tree && id != 0 && !end_range(*tree, id)) warn_unbalanced("nvtxRangeEnd", {});
}

template <class Given>
void mark_in(Handle /*domain*/, const Given* given) {
    if (const Entered tree; tree) mark(*tree, Message(given).text());
}

template <class Given>
Handle register_in(Handle /*domain*/, const Given* given) {
    const Entered tree;
    return tree ? lasting_copy(Message(given).text()) : nullptr;
}

void ignore_in(Handle /*domain*/) {}

}  // namespace

// The table and the place in it by which NVTX asks for it, its name and parameters, and what it does.
#define PARSCOPE_NVTX(X)                                                                 \
    X(1, 1, nvtxMarkEx, (const Attributes* a), mark_in(nullptr, a))                      \
    X(1, 2, nvtxMarkA, (const char* a), mark_in(nullptr, a))                             \
    X(1, 3, nvtxMarkW, (const wchar_t* a), mark_in(nullptr, a))                          \
    X(1, 4, nvtxRangeStartEx, (const Attributes* a), start_in(nullptr, a))               \
    X(1, 5, nvtxRangeStartA, (const char* a), start_in(nullptr, a))                      \
    X(1, 6, nvtxRangeStartW, (const wchar_t* a), start_in(nullptr, a))                   \
    X(1, 7, nvtxRangeEnd, (uint64_t a), end_in(nullptr, a))                              \
    X(1, 8, nvtxRangePushEx, (const Attributes* a), push_in(nullptr, a))                 \
    X(1, 9, nvtxRangePushA, (const char* a), push_in(nullptr, a))                        \
    X(1, 10, nvtxRangePushW, (const wchar_t* a), push_in(nullptr, a))                    \
    X(1, 11, nvtxRangePop, (), pop_in(nullptr))                                          \
    X(5, 1, nvtxDomainMarkEx, (Handle d, const Attributes* a), mark_in(d, a))            \
    X(5, 2, nvtxDomainRangeStartEx, (Handle d, const Attributes* a), start_in(d, a))     \
    X(5, 3, nvtxDomainRangeEnd, (Handle d, uint64_t a), end_in(d, a))                    \
    X(5, 4, nvtxDomainRangePushEx, (Handle d, const Attributes* a), push_in(d, a))       \
    X(5, 5, nvtxDomainRangePop, (Handle d), pop_in(d))                                   \
    X(5, 10, nvtxDomainRegisterStringA, (Handle d, const char* a), register_in(d, a))    \
    X(5, 11, nvtxDomainRegisterStringW, (Handle d, const wchar_t* a), register_in(d, a)) \
    X(5, 12, nvtxDomainCreateA, (const char* a), register_in(nullptr, a))                \
    X(5, 13, nvtxDomainCreateW, (const wchar_t* a), register_in(nullptr, a))             \
    X(5, 14, nvtxDomainDestroy, (Handle d), ignore_in(d))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PARSCOPE_DEFINE(table, place, name, parameters, action) \
    static auto own_##name parameters { return action; }
// NOLINTEND(bugprone-macro-parentheses)
PARSCOPE_NVTX(PARSCOPE_DEFINE)
#undef PARSCOPE_DEFINE

PARSCOPE_EXPORT int InitializeInjectionNvtx2(const void* (*export_table)(uint32_t)) {
    using Function = void (*)();
    struct Callbacks {
        size_t size;
        int (*functions_of)(int table, Function*** places, unsigned* count);
    };
    constexpr uint32_t callbacks_id = 1;
    const auto* callbacks = static_cast<const Callbacks*>(export_table(callbacks_id));
    if (callbacks == nullptr || callbacks->size < sizeof *callbacks) return 0;
    const auto offer = [&](int table, unsigned place, auto* function) {
        Function** places = nullptr;
        unsigned count = 0;
        if (callbacks->functions_of(table, &places, &count) != 0 && place <= count && places[place] != nullptr)
            *places[place] = reinterpret_cast<Function>(function);
    };
#define PARSCOPE_OFFER(table, place, name, ...) offer(table, place, own_##name);
    PARSCOPE_NVTX(PARSCOPE_OFFER)
#undef PARSCOPE_OFFER
    return 1;
}

#undef PARSCOPE_NVTX

}  // namespace parscope::regions::nvtx
