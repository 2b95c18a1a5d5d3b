#include "record/collector/image.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "record/symbols/symbols.hpp"
#include "schema/gpu.hpp"

namespace parscope::collector {
namespace {

using channel::RecordId;
using channel::RecordKind;

template <class T>
T load(T& shared) {
    return std::atomic_ref(shared).load(std::memory_order_acquire);
}

// Each ends in a zero. Those that are missing are empty.
std::vector<std::string> texts_in(std::string_view bytes, size_t count) {
    std::vector<std::string> texts(count);
    for (std::string& text : texts) {
        text = bytes.substr(0, std::min<size_t>(bytes.find('\0'), channel::max_text_size));
        bytes.remove_prefix(std::min(text.size() + 1, bytes.size()));
    }
    return texts;
}

template <class Item>
double fill_of(const channel::Ring<Item>& ring) {
    return static_cast<double>(ring.written - ring.taken) / std::max(ring.capacity, 1U);
}

// What a ring holds. Destroying it gives the room back.
template <class Item>
class Unread {
public:
    Unread(const Mapping& mapping, channel::Ring<Item>& ring)
        : ring_(ring), next_(ring.taken.load()), end_(ring.written.load(std::memory_order_acquire)) {
        const uint32_t capacity = ring.capacity;
        items_ = mapping.at<Item>(ring.items, capacity);
        mask_ = capacity - 1;
        if (items_ == nullptr || !std::has_single_bit(capacity) || end_ - next_ > capacity) next_ = end_;
    }
    Unread(const Unread&) = delete;
    Unread& operator=(const Unread&) = delete;
    ~Unread() { ring_.taken.store(end_, std::memory_order_release); }

    uint64_t size() const { return end_ - next_; }
    const Item& operator[](uint64_t ahead) const { return items_[(next_ + ahead) & mask_]; }

    void skip(uint64_t count) {
        constexpr uint64_t stride = 4096;
        constexpr uint64_t ahead = 1024 / sizeof(Item);
        next_ += count;
        __builtin_prefetch(&(*this)[ahead]);  // another core wrote it, long ago
        if (next_ % stride == 0) ring_.taken.store(next_, std::memory_order_release);
    }

private:
    channel::Ring<Item>& ring_;
    uint64_t next_;
    uint64_t end_;
    const Item* items_ = nullptr;
    uint64_t mask_ = 0;
};

}  // namespace

Image::Image(std::unique_ptr<Mapping> mapping, const format::Process& process, uint32_t earlier_threads,
             const NodeClock& clock, InternTables& intern_tables, MetricWriter& metrics)
    : mapping_(std::move(mapping)),
      pid_(process.pid),
      program_(process.execs + 1),
      earlier_threads_(earlier_threads),
      clock_(clock),
      source_(header().clock == 0 ? clock::Source::system : clock::Source::cycle_counter),
      intern_tables_(intern_tables),
      metrics_(metrics) {}

LocationId Image::named_location_of(channel::CodeAddress address) {
    const RecordId id = channel::named_record(address);
    if (id >= mapping_->records() || load(mapping_->record<RecordKind>(id)) != RecordKind::named) return 0;
    const auto named = mapping_->record<channel::NamedRecord>(id);
    const char* bytes = mapping_->at<char>(named.texts, named.texts_size);
    if (bytes == nullptr || (named.code != schema::CodeKind::python && named.code != schema::CodeKind::generated))
        return 0;
    const std::vector<std::string> texts = texts_in({bytes, named.texts_size}, 3);
    return intern_tables_.named_location(named.code, texts[2], {{texts[0], texts[1], channel::named_line(address)}});
}

LocationId Image::location_of(channel::CodeAddress address, Ticks time) {
    if (address >> channel::module_shift == channel::registered_module) return generated_.registered_location(address);
    if (address >> channel::module_shift == 0 && address != 0) return generated_.mapped_location(address, time);
    if (channel::is_named(address)) {
        const auto [known, is_new] = named_locations_.try_emplace(address);
        return is_new ? known->second = named_location_of(address) : known->second;
    }
    const auto binary = binaries_.find(address >> channel::module_shift);
    if (binary == binaries_.end()) return 0;
    return intern_tables_.location(binary->second, address & ((uint64_t{1} << channel::module_shift) - 1));
}

// Sites and series go last, since another thread may have been describing their module.
void Image::read_records() {
    std::vector<RecordId> ids = std::exchange(unfinished_, {});
    for (const RecordId end = mapping_->records(); next_record_ < end; next_record_++) ids.push_back(next_record_);
    std::stable_partition(ids.begin(), ids.end(), [&](RecordId id) {
        const RecordKind kind = mapping_->record<RecordKind>(id);
        return kind != RecordKind::site && kind != RecordKind::series;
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
                intern_tables_.binary({{path, module.path_size}, build_id, module.file_size, module.modified_ns}, pid_);
            break;
        }
        case RecordKind::site: {
            const auto site = mapping_->record<channel::SiteRecord>(id);
            if (sites_.size() <= id) sites_.resize(id + 1);
            const std::vector<std::string> names = texts_in({site.function, sizeof site.function}, 2);
            sites_[id] = intern_tables_.site({names[0], site.role, location_of(site.caller), names[1]});
            break;
        }
        case RecordKind::named: break;  // it is read when an address refers to it
        case RecordKind::object: generated_.add(mapping_->record<channel::ObjectRecord>(id)); break;
        case RecordKind::perf_map: generated_.add(mapping_->record<channel::PerfMapRecord>(id)); break;
        case RecordKind::series: read_series(id); break;
        case RecordKind::counter: counters_.push_back({id}); break;
        case RecordKind::thread: threads_.push_back(id); break;
        case RecordKind::lane:
            if (auto* lane = mapping_->at<channel::Lane>(mapping_->record<channel::LaneRecord>(id).lane))
                lanes_.push_back({lane});
            break;
    }
    return true;
}

void Image::read_series(RecordId id) {
    const auto series = mapping_->record<channel::SeriesRecord>(id);
    const char* signature = mapping_->at<char>(series.signature, series.signature_size);
    const char* labels = mapping_->at<char>(series.labels, series.labels_size);
    if (signature == nullptr || labels == nullptr || series.signature_size > channel::max_text_size) return;
    format::Entry described{.form = intern_tables_.record_type({signature, series.signature_size}),
                            .parent = series_of(series.parent),
                            .location = location_of(series.place),
                            .program = program_};
    const format::Form& type = intern_tables_.described_type(described.form);
    auto* metrics = mapping_->at<uint64_t>(series.metrics, type.kinds.size());
    if (described.form == 0 || metrics == nullptr) return;
    if (series.thread != channel::whole_process) described.thread = thread_of(series.thread);
    std::vector<std::string>& texts = described.texts = texts_in({labels, series.labels_size}, type.texts.size());
    // A probe cannot demangle, so it leaves a kernel's `name` empty before its `symbol`.
    if (type.subject == schema::Kernel::stored_as && texts.size() > 1)
        texts[0] = texts[1].starts_with("_Z") ? symbols::readable_name(texts[1]) : texts[1];
    if (series_numbers_.size() <= id) series_numbers_.resize(id + 1);
    series_.push_back({series_numbers_[id] = metrics_.add(described), type.kinds, metrics});
}

void Image::read_metrics() {
    using schema::FigureKind;
    read_records();
    for (const Series& series : series_) {
        std::byte* copy = metrics_.bytes_of(series.number).data();
        for (size_t i = 0; i < series.kinds.size(); i++) {
            const FigureKind kind = series.kinds[i];
            uint64_t value = load(series.metrics[i]);
            if (kind == FigureKind::duration || kind == FigureKind::length)
                value = clock_.duration(source_, Ticks(value));
            if (kind == FigureKind::moment) value = time(Ticks(value));
            memcpy(copy + i * sizeof value, &value, sizeof value);
        }
    }
}

double Image::fullest_ring() const {
    double fullest = 0;
    for (const Lane& lane : lanes_)
        fullest =
            std::max({fullest, fill_of(lane.shared->log), fill_of(lane.shared->samples), fill_of(lane.shared->spans)});
    return fullest;
}

void Image::drain(Blocks& blocks) {
    read_records();
    // By index, since draining may find more lanes.
    for (size_t i = 0; i < lanes_.size(); i++) {  // NOLINT(modernize-loop-convert)
        drain_log(lanes_[i], blocks);
        drain_samples(lanes_[i], blocks);
        drain_spans(lanes_[i], blocks);
    }
    generated_.name_awaited(false);
}

void Image::drain_spans(Lane& lane, Blocks& blocks) {
    Unread unread(*mapping_, lane.shared->spans);
    if (unread.size() == 0) return;
    read_records();
    for (; unread.size() != 0; unread.skip(1)) {
        const channel::Span span = unread[0];
        if (const uint32_t series = series_of(span.series))
            blocks.add(thread_of(span.thread),
                       format::Span{series, span.kind, time(span.start), time(span.end), span.value});
    }
}

void Image::drain_log(Lane& lane, Blocks& blocks) {
    constexpr size_t max_parts = 1U << 20;
    Unread unread(*mapping_, lane.shared->log);
    if (unread.size() == 0) return;
    read_records();  // all that these items refer to
    for (; unread.size() != 0; unread.skip(1)) {
        const channel::LogItem item = unread[0];
        if (*reinterpret_cast<const char*>(&item) != 0) {
            const channel::Part& part = item.part;
            if (lane.parts.size() == max_parts) lane.parts.clear();
            lane.parts.push_back({part.kind, part.needs, part.peer, part.tag, part.number, part.communicator,
                                  part.bytes, time(part.posted)});
            continue;
        }
        const channel::Event& logged = item.event;
        format::Event event{logged.kind, site_of(logged.site), time(logged.start), time(logged.end)};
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
    std::vector<LocationId> frames;
    while (unread.size() >= head) {
        std::array<uint64_t, head> words{};
        for (size_t i = 0; i < head; i++) words[i] = unread[i];
        const auto sample = std::bit_cast<channel::Sample>(words);
        if (unread.size() < head + sample.frames) break;
        frames.clear();
        for (size_t i = sample.frames; i-- > 0;) frames.push_back(location_of(unread[head + i], sample.time));
        const auto [stack, has_callers] = intern_tables_.stacks().find(frames);
        intern_tables_.weigh(frames, static_cast<int64_t>(sample.weight),
                             sample.in_call != 0 ? site_of(sample.site) : SiteId());
        blocks.add(thread_of(sample.thread),
                   format::Sample{time(sample.time), static_cast<int64_t>(sample.weight), stack, site_of(sample.site),
                                  sample.in_call != 0, sample.whole != 0 && has_callers});
        unread.skip(head + sample.frames);
    }
}

void Image::add_growth(CounterTable& table) {
    read_records();
    for (Counter& counter : counters_) {
        auto& record = mapping_->record<channel::CounterRecord>(counter.record);
        const CounterTable::Values values = {
            load(record.count), static_cast<uint64_t>(clock_.duration(source_, load(record.ticks))),
            load(record.sent_bytes), load(record.received_bytes), load(record.received_count)};
        if (values == counter.seen) continue;
        if (!counter.number) {
            // In the run, all a node's durations are in buckets of its ticks.
            const double ratio =
                static_cast<double>(clock_.duration(source_, 1U << 30)) / (1U << 30) / clock_.tick_ns();
            const int shift =
                record.what == schema::Counted::calls ? static_cast<int>(std::lround(std::log2(ratio))) : 0;
            counter.number =
                table.number_of({record.what, thread_of(record.thread), site_of(record.site), record.key + shift});
        }
        // A cancelled send is taken back, and the growth then wraps round.
        constexpr size_t time_at = 1;
        const bool may_shrink = record.what == schema::Counted::sizes || record.what == schema::Counted::messages;
        for (size_t i = 0; i < values.size(); i++)
            if (values[i] > counter.seen[i] || (values[i] < counter.seen[i] && may_shrink && i != time_at))
                table.add(*counter.number, i, values[i] - std::exchange(counter.seen[i], values[i]));
    }
}

std::vector<format::Now> Image::calls_in_progress(Nanoseconds now) const {
    // A rank that shares its core may have been kept from polling for this long.
    constexpr Nanoseconds max_pause = 200 * clock::millisecond;
    std::vector<format::Now> calls;
    for (const Lane& lane : lanes_) {
        const channel::Now seen = lane.shared->now;
        std::atomic_thread_fence(std::memory_order_acquire);  // before the counters are read again
        const bool polls =
            seen.polling_since != 0 &&
            (seen.entered != 0 || (seen.polled_tightly != 0 && now - time(seen.polled_tightly) < max_pause));
        if (!polls && seen.entered <= channel::Now::untimed) continue;
        format::Now& call = calls.emplace_back(format::Now{.thread = thread_of(seen.thread),
                                                           .site = site_of(seen.site),
                                                           .since_ns = time(polls ? seen.polling_since : seen.entered),
                                                           .is_polling = polls,
                                                           .awaited_count = seen.awaited_count});
        for (const channel::Awaited& awaited :
             std::span(seen.awaited, std::min(seen.awaited_count, channel::Now::max_awaited)))
            call.awaited.push_back(
                {awaited.kind, awaited.needs, awaited.peer, awaited.tag, awaited.number, awaited.communicator});
    }
    return calls;
}

std::vector<format::Now> Image::read_counters(CounterTable& table, Nanoseconds now) {
    add_growth(table);
    std::vector<format::Now> calls = calls_in_progress(now);
    // A long call that ended between the two looks would be in neither. It is in the counters by now, and one that
    // is in both must not be listed.
    add_growth(table);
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
                           .sampling = record.sampling,
                           .started_ns = time(record.started),
                           .ended_ns = time(record.ended),
                           .cpu_ns = record.cpu_ns != 0 ? std::optional(record.cpu_ns) : std::nullopt,
                           .system_ns = record.system_ns,
                           .queued_ns = record.queued_ns});
    }
    return threads;
}

}  // namespace parscope::collector
