// A series in the shared memory: one thing that a probe measures, such as a file or a region. schema/record.hpp says
// how its record type is declared. All here may be called in a signal handler.
#pragma once

#include <span>

#include "record/runtime/own_stack.hpp"
#include "record/runtime/shared.hpp"
#include "schema/record.hpp"

namespace parscope::runtime {

// Nothing here can be changed later.
template <class Record>
struct Description {
    schema::Labels<Record> labels;
    uint16_t thread = channel::whole_process;
    RecordId parent = 0;
    channel::CodeAddress place = 0;
};

// Its metrics begin as 0. In a forked child it is of no more use, and a probe must make another.
template <class Record>
struct Series {
    using Metrics = schema::InProcess<Record>;
    static inline constinit Metrics nowhere{};

    RecordId id = 0;  // 0 if there was no room: the metrics can be written to all the same
    Metrics* metrics = &nowhere;

    Metrics* operator->() const { return metrics; }
};

struct RecordType {
    std::string_view signature;
    size_t metrics_size;
    std::atomic<uint64_t> shared_at{0};  // the generation of the shared memory, and the signature's offset in that
};

// 0, with the loss counted, when there is no room.
RecordId share_series(RecordType& type, std::span<const std::string_view> labels, channel::SeriesRecord series);

template <class Record>
Series<Record> series_of(RecordId id) {
    if (id == 0) return {};
    return {id, reinterpret_cast<schema::InProcess<Record>*>(shared.base + record<channel::SeriesRecord>(id).metrics)};
}

// It stays where it is.
inline const char* first_label_of(RecordId id) { return shared.base + record<channel::SeriesRecord>(id).labels; }

template <class Record>
Series<Record> add_series(Description<Record> description) {
    static constinit RecordType type{schema::signature<Record>, sizeof(schema::InProcess<Record>)};
    if (shared.base == nullptr) return {};
    RecordId id = 0;
    on_own_stack([&] {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a type without labels has the size 1, and none
        std::array<std::string_view, sizeof description.labels / sizeof(std::string_view)> labels;
        description.labels.for_each([at = labels.begin()](auto, auto, auto label) mutable { *at++ = label; });
        id = share_series(type, labels,
                          {.thread = description.thread, .parent = description.parent, .place = description.place});
    });
    return series_of<Record>(id);
}

// For a metric that several threads write.
template <Whole Metric>
[[gnu::always_inline]] inline void add_atomically(Metric& metric, std::type_identity_t<Metric> more) {
    std::atomic_ref(reinterpret_cast<typename Underlying<Metric>::type&>(metric))
        .fetch_add(more, std::memory_order_relaxed);
}

}  // namespace parscope::runtime
