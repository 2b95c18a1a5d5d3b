#include "record/collector/image.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "record/symbols/symbols.hpp"

namespace parscope::collector {
namespace {

using channel::RecordId;
using channel::RecordKind;

// The two sides number these alike, and only the last of each is checked.
static_assert(static_cast<int>(schema::Role::file) == static_cast<int>(schema::Role::file));
static_assert(static_cast<int>(schema::Counted::hardware) == static_cast<int>(schema::Counted::hardware));
static_assert(static_cast<int>(schema::Sampling::counter) == static_cast<int>(schema::Sampling::counter));
static_assert(static_cast<int>(schema::PartKind::access) == static_cast<int>(schema::PartKind::access));
static_assert(static_cast<int>(schema::Needs::neighbours) == static_cast<int>(schema::Needs::neighbours));
static_assert(static_cast<int>(schema::EventKind::skipped) == static_cast<int>(schema::EventKind::skipped));
static_assert(channel::max_labels == format::max_labels);
static_assert(schema::min_duration_key == schema::min_duration_key);
static_assert(schema::foreign_peer == schema::foreign_peer && schema::tag_classes == schema::tag_classes);

template <class T>
T load(T& shared) {
    return std::atomic_ref(shared).load(std::memory_order_acquire);
}

// What a ring holds. Destroying it gives the room back.
template <class Entry>
class Unread {
public:
    Unread(const Mapping& mapping, channel::Ring<Entry>& ring)
        : ring_(ring), next_(ring.taken.load()), end_(ring.written.load(std::memory_order_acquire)) {
        const uint32_t capacity = ring.capacity;
        entries_ = mapping.at<Entry>(ring.entries, capacity);
        mask_ = capacity - 1;
        if (entries_ == nullptr || !std::has_single_bit(capacity) || end_ - next_ > capacity) next_ = end_;
    }
    Unread(const Unread&) = delete;
    Unread& operator=(const Unread&) = delete;
    ~Unread() { ring_.taken.store(end_, std::memory_order_release); }

    uint64_t size() const { return end_ - next_; }
    const Entry& operator[](uint64_t ahead) const { return entries_[(next_ + ahead) & mask_]; }

    void skip(uint64_t count) {
        constexpr uint64_t stride = 4096;
        next_ += count;
        if (next_ % stride == 0) ring_.taken.store(next_, std::memory_order_release);
    }

private:
    channel::Ring<Entry>& ring_;
    uint64_t next_;
    uint64_t end_;
    const Entry* entries_ = nullptr;
    uint64_t mask_ = 0;
};

}  // namespace

Image::Image(std::unique_ptr<Mapping> mapping, const format::Process& process, uint32_t earlier_threads,
             const NodeClock& clock, Catalogue& catalogue, LedgerWriter& ledger)
    : mapping_(std::move(mapping)),
      pid_(process.pid),
      program_(process.execs + 1),
      earlier_threads_(earlier_threads),
      clock_(clock),
      source_(header().clock == 0 ? clock::Source::system : clock::Source::cycle_counter),
      catalogue_(catalogue),
      ledger_(ledger) {}

uint32_t Image::location_of(channel::CodeAddress address) {
    const auto binary = binaries_.find(address >> channel::module_shift);
    if (binary == binaries_.end()) return 0;
    return catalogue_.location(binary->second, address & ((uint64_t{1} << channel::module_shift) - 1));
}

// Sites and entries go last, since another thread may have been describing their module.
void Image::read_records() {
    std::vector<RecordId> ids = std::exchange(unfinished_, {});
    for (const RecordId end = mapping_->records(); next_record_ < end; next_record_++) ids.push_back(next_record_);
    std::stable_partition(ids.begin(), ids.end(), [&](RecordId id) {
        const RecordKind kind = mapping_->record<RecordKind>(id);
        return kind != RecordKind::site && kind != RecordKind::entry;
    });
    for (const RecordId id : ids)
        if (!read_record(id)) unfinished_.push_back(id);
}

bool Image::read_record(RecordId id) {
    switch (load(mapping_->record<RecordKind>(id))) {
        case RecordKind::unfinished: return false;
        case RecordKind::module: {
            const auto module = mapping_->record<channel::ModuleRecord>(id);
            const char* path = mapping_->at<char>(module.path, module.path_size);
            if (path == nullptr) break;
            const std::string build_id(reinterpret_cast<const char*>(module.build_id),
                                       std::min<size_t>(module.build_id_size, sizeof module.build_id));
            binaries_[module.id] =
                catalogue_.binary({{path, module.path_size}, build_id, module.file_size, module.modified_ns}, pid_);
            break;
        }
        case RecordKind::site: {
            const auto site = mapping_->record<channel::SiteRecord>(id);
            if (sites_.size() <= id) sites_.resize(id + 1);
            sites_[id] = catalogue_.site(
                {text_in(site.function), static_cast<schema::Role>(site.role), location_of(site.caller)});
            break;
        }
        case RecordKind::entry: read_entry(id); break;
        case RecordKind::counter: counters_.push_back({id}); break;
        case RecordKind::thread: threads_.push_back(id); break;
        case RecordKind::lane:
            if (auto* lane = mapping_->at<channel::Lane>(mapping_->record<channel::LaneRecord>(id).lane))
                lanes_.push_back({lane});
            break;
    }
    return true;
}

void Image::read_entry(RecordId id) {
    const auto entry = mapping_->record<channel::EntryRecord>(id);
    const char* form = mapping_->at<char>(entry.form, entry.form_size);
    const char* texts = mapping_->at<char>(entry.texts, entry.texts_size);
    if (form == nullptr || texts == nullptr || entry.form_size > channel::longest_text) return;
    format::Entry described{.form = catalogue_.form({form, entry.form_size}),
                            .parent = entry_of(entry.parent),
                            .location = location_of(entry.place),
                            .program = program_};
    const format::Form& known = catalogue_.described_form(described.form);
    auto* figures = mapping_->at<uint64_t>(entry.figures, known.figures.size());
    if (described.form == 0 || figures == nullptr) return;
    if (entry.thread != channel::whole_process) described.thread = thread_of(entry.thread);
    for (size_t at = 0; at < entry.texts_size && described.texts.size() < known.texts.size();
         at += described.texts.back().size() + 1)
        described.texts.emplace_back(
            texts + at, strnlen(texts + at, std::min<size_t>(entry.texts_size - at, channel::longest_text)));
    // A probe cannot demangle, so it leaves a `name` empty before its `symbol`.
    if (described.texts.size() > 1 && known.texts[1] == "symbol" && described.texts[0].empty())
        described.texts[0] =
            described.texts[1].starts_with("_Z") ? symbols::readable_name(described.texts[1]) : described.texts[1];
    if (entry_numbers_.size() <= id) entry_numbers_.resize(id + 1);
    entries_.push_back({entry_numbers_[id] = ledger_.add(described), &known, figures});
}

void Image::read_figures() {
    using schema::FigureKind;
    read_records();
    for (const Entry& entry : entries_) {
        std::byte* copy = ledger_.bytes_of(entry.number).data();
        for (size_t i = 0; i < entry.form->kinds.size(); i++) {
            const FigureKind kind = entry.form->kinds[i];
            uint64_t value = load(entry.figures[i]);
            if (kind == FigureKind::duration || kind == FigureKind::length) value = clock_.duration(source_, value);
            if (kind == FigureKind::moment) value = time(value);
            memcpy(copy + i * sizeof value, &value, sizeof value);
        }
    }
}

void Image::drain(Blocks& blocks) {
    read_records();
    // By index, since draining may find more lanes.
    for (size_t i = 0; i < lanes_.size(); i++) {  // NOLINT(modernize-loop-convert)
        drain_log(lanes_[i], blocks);
        drain_samples(lanes_[i], blocks);
        drain_spans(lanes_[i], blocks);
    }
}

void Image::drain_spans(Lane& lane, Blocks& blocks) {
    Unread unread(*mapping_, lane.shared->spans);
    if (unread.size() == 0) return;
    read_records();
    for (; unread.size() != 0; unread.skip(1)) {
        const channel::Span span = unread[0];
        if (const uint32_t entry = entry_of(span.entry))
            blocks.add(thread_of(span.thread),
                       format::Span{entry, span.label, time(span.start), time(span.end), span.value});
    }
}

void Image::drain_log(Lane& lane, Blocks& blocks) {
    constexpr size_t max_parts = 1U << 20;
    Unread unread(*mapping_, lane.shared->log);
    if (unread.size() == 0) return;
    read_records();  // all that these entries refer to
    for (; unread.size() != 0; unread.skip(1)) {
        const channel::LogEntry entry = unread[0];
        if (*reinterpret_cast<const char*>(&entry) != 0) {
            const channel::Part& part = entry.part;
            if (lane.parts.size() == max_parts) lane.parts.clear();
            lane.parts.push_back({static_cast<schema::PartKind>(part.kind), static_cast<schema::Needs>(part.needs),
                                  part.peer, part.tag, part.number, part.communicator, part.bytes, time(part.posted)});
            continue;
        }
        const channel::Event& logged = entry.event;
        format::Event event{static_cast<schema::EventKind>(logged.kind), site_of(logged.site), time(logged.start),
                            time(logged.end)};
        event.busy =
            logged.busy == logged.end - logged.start ? event.end - event.start : clock_.duration(source_, logged.busy);
        event.calls = logged.count;
        // Parts before its own are those of an event that found no room.
        const size_t own = event.kind == schema::EventKind::call ? std::min(logged.count, lane.parts.size()) : 0;
        blocks.add(thread_of(logged.thread), event, std::span(lane.parts).last(own));
        lane.parts.clear();
    }
}

void Image::drain_samples(Lane& lane, Blocks& blocks) {
    constexpr size_t head = sizeof(channel::Sample) / sizeof(uint64_t);
    Unread unread(*mapping_, lane.shared->samples);
    if (unread.size() == 0) return;
    read_records();
    while (unread.size() >= head) {
        std::array<uint64_t, head> words{};
        for (size_t i = 0; i < head; i++) words[i] = unread[i];
        const auto sample = std::bit_cast<channel::Sample>(words);
        if (unread.size() < head + sample.frames) break;
        uint32_t stack = 0;
        for (size_t i = sample.frames; i-- > 0;) stack = catalogue_.stack(stack, location_of(unread[head + i]));
        blocks.add(thread_of(sample.thread),
                   format::Sample{time(sample.time), static_cast<int64_t>(sample.weight), stack, site_of(sample.site),
                                  sample.in_call != 0, sample.whole != 0});
        unread.skip(head + sample.frames);
    }
}

void Image::add_growth(Cells& cells) {
    read_records();
    for (Counter& counter : counters_) {
        auto& record = mapping_->record<channel::CounterRecord>(counter.record);
        const Cells::Values values = {
            load(record.count), static_cast<uint64_t>(clock_.duration(source_, load(record.ticks))),
            load(record.sent_bytes), load(record.received_bytes), load(record.received_count)};
        if (values == counter.seen) continue;
        if (!counter.cell) {
            // In the run, all a node's durations are in buckets of its ticks.
            const double ratio =
                static_cast<double>(clock_.duration(source_, 1U << 30)) / (1U << 30) / clock_.tick_ns();
            const int shift =
                record.what == schema::Counted::calls ? static_cast<int>(std::lround(std::log2(ratio))) : 0;
            counter.cell = cells.cell({static_cast<schema::Counted>(record.what), thread_of(record.thread),
                                       site_of(record.site), record.key + shift});
        }
        // A cancelled send is taken back, and the growth then wraps round.
        constexpr size_t time_at = 1;
        const bool may_shrink = record.what == schema::Counted::sizes || record.what == schema::Counted::messages;
        for (size_t i = 0; i < values.size(); i++)
            if (values[i] > counter.seen[i] || (values[i] < counter.seen[i] && may_shrink && i != time_at))
                cells.add(*counter.cell, i, values[i] - std::exchange(counter.seen[i], values[i]));
    }
}

std::vector<format::Now> Image::calls_in_progress(Nanoseconds now) const {
    // A rank that shares its core may have been kept from polling for this long.
    constexpr Nanoseconds longest_pause = 200 * clock::millisecond;
    std::vector<format::Now> calls;
    for (const Lane& lane : lanes_) {
        std::atomic_thread_fence(std::memory_order_acquire);
        const channel::Now seen = lane.shared->now;
        const bool polls =
            seen.polling_since != 0 &&
            (seen.entered != 0 || (seen.polled_tightly != 0 && now - time(seen.polled_tightly) < longest_pause));
        if (!polls && seen.entered <= channel::Now::untimed) continue;
        format::Now& call = calls.emplace_back(format::Now{.thread = thread_of(seen.thread),
                                                           .site = site_of(seen.site),
                                                           .since_ns = time(polls ? seen.polling_since : seen.entered),
                                                           .is_polling = polls,
                                                           .awaited_count = seen.awaited_count});
        for (const channel::Awaited& awaited :
             std::span(seen.awaited, std::min(seen.awaited_count, channel::Now::max_awaited)))
            call.awaited.push_back({static_cast<schema::PartKind>(awaited.kind),
                                    static_cast<schema::Needs>(awaited.needs), awaited.peer, awaited.tag,
                                    awaited.number, awaited.communicator});
    }
    return calls;
}

std::vector<format::Now> Image::read_counters(Cells& cells, Nanoseconds now) {
    add_growth(cells);
    std::vector<format::Now> calls = calls_in_progress(now);
    // A long call that ended between the two readings would be in neither. It is in the counters by now, and one that
    // is in both must not be listed.
    add_growth(cells);
    const std::vector<format::Now> later = calls_in_progress(now);
    std::erase_if(calls, [&](const format::Now& call) {
        return !call.is_polling && now - call.since_ns > clock::millisecond &&
               std::ranges::find(later, call.since_ns, &format::Now::since_ns) == later.end();
    });
    return calls;
}

std::vector<format::Thread> Image::threads() const {
    std::vector<format::Thread> threads;
    for (const RecordId id : threads_) {
        const auto record = mapping_->record<channel::ThreadRecord>(id);
        threads.push_back({.number = thread_of(record.number),
                           .tid = record.tid,
                           .sampling = static_cast<schema::Sampling>(record.sampling),
                           .started_ns = time(record.started),
                           .ended_ns = time(record.ended),
                           .cpu_ns = record.cpu_ns != 0 ? std::optional(record.cpu_ns) : std::nullopt,
                           .system_ns = record.system_ns,
                           .queued_ns = record.queued_ns});
    }
    return threads;
}

}  // namespace parscope::collector
