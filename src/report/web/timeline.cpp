#include "report/web/timeline.hpp"

#include <sys/mman.h>

#include <array>

#include "analysis/code/names.hpp"
#include "analysis/conveyor.hpp"
#include "analysis/gpu/sites.hpp"
#include "analysis/mpi/waiting/critical_path.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"
#include "analysis/mpi/waiting/single_calls.hpp"
#include "analysis/regions/times.hpp"
#include "analysis/spans.hpp"
#include "analysis/threads/teams.hpp"
#include "schema/blocking.hpp"

namespace parscope::web {
namespace {

using analysis::TrackId;
using model::Process;
using schema::EventKind;

constexpr size_t max_lanes = 32;
constexpr size_t many_items = 100'000;

template <class Thing>
uint32_t number_of(const Thing& thing, std::map<Thing, uint32_t>& numbers, std::vector<Thing>& things) {
    const auto [entry, is_new] = numbers.try_emplace(thing, things.size());
    if (is_new) things.push_back(thing);
    return entry->second;
}

// Most are in order already, and only the others are sorted.
template <class Thing, class Less>
void put_in_order(std::vector<Thing>& things, Less is_less) {
    std::vector<Thing> strays;
    auto end = std::is_sorted_until(things.begin(), things.end(), is_less);
    for (const Thing& thing : std::span(end, things.end())) {
        if (is_less(thing, end[-1])) {
            strays.push_back(thing);
        } else {
            *end++ = thing;
        }
    }
    std::ranges::stable_sort(strays, is_less);
    std::ranges::copy(strays, end);
    std::inplace_merge(things.begin(), end, things.end(), is_less);
}

// Much of the time for a long timeline would go into faults on small pages.
template <class Thing>
void reserve_in_large_pages(std::vector<Thing>& things, size_t count) {
    constexpr size_t large_page = 2U << 20;
    things.reserve(count);
    void* start = things.data();
    size_t bytes = count * sizeof(Thing);
    if (std::align(large_page, 8 * large_page, start, bytes) != nullptr)
        madvise(start, bytes - bytes % large_page, MADV_HUGEPAGE);
}

// Of two that start together, the outer one first.
constexpr auto is_earlier = [](const TimelineItem& a, const TimelineItem& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
};

// An item goes below the innermost one that holds it, and further down if it overlaps a neighbour.
size_t lane_for(const TimelineItem& item, const std::vector<const TimelineItem*>& lasts) {
    const auto is_open = [&](size_t lane) { return lasts[lane]->end > item.start; };
    size_t lane = lasts.size();
    while (lane > Row::first_nested_lane && !(is_open(lane - 1) && lasts[lane - 1]->end >= item.end)) lane--;
    while (lane < lasts.size() && is_open(lane)) lane++;
    return lane;
}

// Calls on their way from the thread that matches them.
struct CallBatch {
    static constexpr size_t capacity = 4096;

    std::vector<analysis::SingleCall> calls;  // of their `deliveries`, only the number is still of use
    std::vector<analysis::Delivery> deliveries;
};

class Gatherer {
public:
    Gatherer(const analysis::Analysis& analysis, size_t max_items)
        : analysis_(analysis),
          run_(analysis.run),
          plan_(plan_within(run_, analysis.work_limit)),
          shifts_(plan_.unread_events != 0 ? analysis.waiting().clocks.shifts : analysis.shifts()),
          hierarchy_(run_),
          max_items_(max_items),
          site_kinds_(2 * run_.code.sites.size()),
          path_kind_(kind_of({"Critical path", "path"}, {})),
          summed_kind_(kind_of({"MPI calls, summed", "summed"}, {.form = Kind::many})) {}

    Timeline gather() {
        add_rows();
        result_.is_excerpt = plan_.unread_events != 0;
        if (!result_.is_excerpt) reserve();
        if (result_.is_excerpt) {
            add_excerpt();
        } else if (run_.has_mpi) {
            for (const model::World& world : run_.worlds) add_calls(world, std::nullopt);
        }
        for (uint32_t row = 0; row < result_.rows.size(); row++)
            if (result_.rows[row].stream == nullptr && shown_.length() > 0) add_spans(row);
        Range all = model::no_range;
        for (uint32_t number = 0; number < result_.rows.size(); number++) {
            Row& row = result_.rows[number];
            if (row.stream == nullptr && shown_.length() > 0) add_unfinished(number);
            nest(std::move(loose_[number]), row.lanes);
            std::ranges::reverse(row.lanes[Row::path_lane]);
            for (const Lane& lane : row.lanes)
                if (!lane.empty()) all.widen({lane.front().start, lane.back().end});
            all.widen(row.life);
        }
        if (all.within(shown_).length() > 0) result_.range = all.within(shown_);
        put_in_order(result_.arrows, [](const Arrow& a, const Arrow& b) { return a.received < b.received; });
        for (const Arrow& arrow : result_.arrows)
            result_.longest_flight = std::max(result_.longest_flight, arrow.received - arrow.sent);
        return std::move(result_);
    }

private:
    const analysis::Shift& shift_of(const Process& process) const { return shifts_[process.segment->node_number]; }

    uint32_t kind_of(const State& state, Kind kind) {
        kind.state = number_of(state, state_numbers_, result_.states);
        return number_of(kind, kind_numbers_, result_.kinds);
    }

    // `outer` are the last items of the lanes above its own.
    void mark_if_inner(TimelineItem& item, std::span<const TimelineItem* const> outer) {
        const uint32_t state = result_.kinds[item.kind].state;
        for (const TimelineItem* other : outer) {
            if (other->end < item.end || other->end <= item.start || result_.kinds[other->kind].state != state)
                continue;
            State inner = result_.states[state];
            inner.is_inner = true;
            item.kind = kind_of(inner, result_.kinds[item.kind]);
            return;
        }
    }

    // The fullest lane takes over the memory of `items`.
    void nest(Lane items, std::vector<Lane>& lanes) {
        if (items.empty()) return;
        put_in_order(items, is_earlier);
        std::vector<const TimelineItem*> lasts(Row::first_nested_lane);
        std::vector<uint8_t> places(items.size());
        std::array<size_t, max_lanes> counts{};
        for (size_t i = 0; i < items.size(); i++) {
            const size_t lane = places[i] = lane_for(items[i], lasts);
            if (lane == max_lanes) continue;
            if (lane > Row::first_nested_lane)
                mark_if_inner(items[i], std::span(lasts).first(lane).subspan(Row::first_nested_lane));
            if (lane == lasts.size()) lasts.emplace_back();
            lasts[lane] = &items[i];
            counts[lane]++;
        }
        lanes.resize(lasts.size());
        const size_t fullest = std::ranges::max_element(counts) - counts.begin();
        for (size_t lane = Row::first_nested_lane; lane < lanes.size(); lane++)
            if (lane != fullest) reserve_in_large_pages(lanes[lane], counts[lane]);
        size_t kept = 0;
        for (size_t i = 0; i < items.size(); i++) {
            if (places[i] != fullest) {
                if (places[i] != max_lanes) lanes[places[i]].push_back(items[i]);
            } else if (kept++ != i) {
                items[kept - 1] = items[i];
            }
        }
        items.resize(kept);
        lanes[fullest] = std::move(items);
    }

    // For what the rows have logged in the range, as far as there is room.
    void reserve() {
        std::vector<double> counts(loose_.size());
        double all = 0;
        for (const auto& [thread, row] : rows_) {
            const model::Thread& logs = thread.first->threads.at(thread.second);
            for (const auto* blocks : {&logs.events, &logs.spans})
                for (const model::StoredBlock& block : *blocks)
                    if (block.range.within(thread.first->segment->range).length() > 0)
                        counts[row] += static_cast<double>(block.count);
            all += counts[row];
        }
        const double share = static_cast<double>(max_items_) / std::max(all, static_cast<double>(max_items_));
        for (size_t row = 0; row < counts.size(); row++)
            if (const auto count = static_cast<size_t>(share * counts[row]); count > many_items)
                reserve_in_large_pages(loose_[row], count + count / 64);
        if (run_.has_mpi) reserve_in_large_pages(result_.arrows, static_cast<size_t>(share * all / 2));
    }

    Kind::Place named(const model::Place& place) const {
        if (analysis::is_nameless(run_.code, place.function))
            return {analysis::as_place(analysis_.names().label(place.function)), "", 0};
        return {run_.code.name_of(place.function), run_.code.files[place.file], place.line};
    }

    Kind::Place place_at(LocationId location) const {
        const std::vector<model::Place>& places = run_.code.locations[location].places;
        return location == 0 || places.empty() ? Kind::Place() : named(places.front());
    }

    uint32_t kind_at(SiteId site, Kind::Form form) {
        const format::Site& call = run_.code.sites[site];
        const char* subject = call.role == schema::Role::file ? "mpi-io" : "mpi";
        return kind_of({call.function, subject}, {.place = place_at(call.location), .form = form});
    }

    // A thread that logged nothing has no row, but for the main thread of a rank.
    void add_rows() {
        std::vector<const Process*> processes;
        for (const Process& process : run_.processes)
            if (process.rank) processes.push_back(&process);
        std::ranges::stable_sort(processes, {}, [](const Process* process) {
            return std::tuple(process->world, process->rank, !process->is_rank);
        });
        for (const Process* process : processes) {
            for (const auto& [number, thread] : process->threads) {
                const bool is_in_call = std::ranges::count(process->now, number, &format::Now::thread) != 0;
                if (thread.events.empty() && thread.spans.empty() && thread.steps.empty() && !is_in_call &&
                    !(number == 0 && process->is_rank))
                    continue;
                const Range life = process->life().within({thread.facts.started_ns, thread.facts.ended_ns});
                const analysis::Shift& shift = shift_of(*process);
                rows_[{process, number}] = result_.rows.size();
                result_.rows.push_back({process, number, {shift(life.from), shift(life.from + life.length())}});
            }
            add_stream_rows(*process);
        }
        loose_.resize(result_.rows.size());
    }

    void add_stream_rows(const Process& process) {
        auto streams = process.metrics<schema::GpuStream>().listed();
        std::ranges::stable_sort(streams, {},
                                 [](const auto* stream) { return std::pair(stream->ordinal, stream->id); });
        const analysis::Shift& shift = shift_of(process);
        const Range life = process.life();
        for (const auto* stream : streams) {
            stream_rows_[{&process, static_cast<uint32_t>(stream->number)}] = result_.rows.size();
            result_.rows.push_back(
                {.process = &process, .life = {shift(life.from), shift(life.from + life.length())}, .stream = stream});
        }
    }

    void add_excerpt() {
        shown_ = {0, 0};
        if (plan_.slices.empty()) return;
        const analysis::TimeSlice& slice = plan_.slices[plan_.slices.size() / 2];
        shown_ = slice.counted;
        add_calls(run_.worlds[slice.world], slice);
    }

    void add_calls(const model::World& world, const std::optional<analysis::TimeSlice>& slice) {
        const analysis::Tracks tracks(world, shifts_);
        std::vector<uint32_t> rows;
        for (const analysis::Track& track : tracks.all) rows.push_back(rows_.at({track.process, track.thread}));
        analysis::Conveyor<CallBatch> batches([&](const CallBatch& batch) { add_batch(rows, batch); });
        CallBatch batch;
        const auto add = [&](const analysis::SingleCall& call) {
            batch.calls.push_back(call);
            for (const analysis::Delivery& message : call.deliveries) batch.deliveries.push_back(message);
            if (batch.calls.size() < CallBatch::capacity) return;
            batches.put(batch);
            batch.calls.clear();
            batch.deliveries.clear();
        };
        const analysis::PathEdges edges = for_each_call(run_, tracks, slice ? *slice : whole_log_of(tracks), add);
        batches.finish();
        add_batch(rows, batch);
        add_path(tracks, rows, edges);
    }

    void add_batch(const std::vector<uint32_t>& rows, const CallBatch& batch) {
        std::span later(batch.deliveries);
        for (const analysis::SingleCall& call : batch.calls) {
            const Nanoseconds length = call.event.end - call.event.start;
            for (const analysis::Delivery& message : later.first(call.deliveries.size())) {
                if (length < result_.shortest) break;
                result_.arrows.push_back(
                    {message.sent, call.event.end, rows[message.sender], rows[call.track], static_cast<float>(length)});
                count_++;
            }
            later = later.subspan(call.deliveries.size());
            add_call(rows[call.track], call);
        }
    }

    void add_call(uint32_t row, const analysis::SingleCall& call) {
        const format::Event& event = call.event;
        const bool is_many = event.kind != EventKind::call;
        const Nanoseconds length = event.end - event.start;
        TimelineItem item{event.start, event.end,
                          is_many      ? event.calls
                          : call.bytes ? *call.bytes + 1
                                       : 0,
                          static_cast<float>(length - event.busy)};
        if (event.kind == EventKind::skipped) {
            result_.is_thinned = true;
            add_summed(result_.rows[row].lanes[Row::summed_lane], item);
        } else {
            uint32_t& kind = site_kinds_[2 * event.site + (is_many ? 1 : 0)];
            if (kind == 0) kind = kind_at(event.site, is_many ? Kind::many : Kind::single);
            item.kind = kind;
            item.peer = std::max(call.peer, schema::no_peer);
            item.tag = call.tag.value_or(-1);
            const double density = static_cast<double>(event.busy) / static_cast<double>(std::max<int64_t>(length, 1));
            if (call.waited_until) item.wait = static_cast<float>(*call.waited_until - event.start) * density;
            if (keeps(item, result_.rows[row].lanes[Row::summed_lane])) loose_[row].push_back(item);
        }
        if (is_full()) make_room();
    }

    // It is counted if so. A call that is too short is summed instead.
    bool keeps(const TimelineItem& item, Lane& summed) {
        if (item.length() >= result_.shortest) return count_++, true;
        const Kind& kind = result_.kinds[item.kind];
        if (result_.states[kind.state].subject.starts_with("mpi"))
            add_summed(summed, {item.start, item.end, kind.form == Kind::many ? item.value : 1, item.idle});
        return false;
    }

    void add_summed(Lane& lane, const TimelineItem& item) {
        constexpr Nanoseconds max_summed = 64;  // in units of the shortest call that is kept
        const auto busy = [](const TimelineItem& some) { return static_cast<double>(some.length()) - some.idle; };
        if (lane.empty() ||
            (item.start >= lane.back().end && item.end - lane.back().start >= max_summed * result_.shortest)) {
            lane.push_back({item.start, item.end, item.value, item.idle, -1, summed_kind_});
            count_++;
            return;
        }
        TimelineItem& last = lane.back();
        const double together = busy(last) + busy(item);
        last.end = std::max(last.end, item.end);
        last.value += item.value;
        last.idle = static_cast<float>(std::max(static_cast<double>(last.length()) - together, 0.0));
    }

    bool is_full() const { return count_ > max_items_ + 4 * loose_.size(); }

    // The shortest go first, and their time stays in sums.
    void make_room() {
        while (is_full() && result_.shortest < model::never >> 8) {
            result_.shortest = std::max<Nanoseconds>(2 * result_.shortest, 250);
            std::erase_if(result_.arrows,
                          [&](const Arrow& arrow) { return arrow.receiving < static_cast<float>(result_.shortest); });
            count_ = result_.arrows.size();
            for (uint32_t row = 0; row < loose_.size(); row++) {
                Lane& summed = result_.rows[row].lanes[Row::summed_lane];
                const Lane earlier = std::exchange(summed, {});
                auto next = earlier.begin();
                put_in_order(loose_[row], is_earlier);
                std::erase_if(loose_[row], [&](const TimelineItem& item) {
                    while (next != earlier.end() && next->start <= item.start) add_summed(summed, *next++);
                    return !keeps(item, summed);
                });
                while (next != earlier.end()) add_summed(summed, *next++);
            }
        }
    }

    void add_path(const analysis::Tracks& tracks, const std::vector<uint32_t>& rows, const analysis::PathEdges& edges) {
        const auto [span, last] = course_of(tracks, analysis_.overview.ranks);
        if (last == analysis::no_track || result_.is_excerpt) return;
        for (TrackId track = 0; track < tracks.size(); track++)
            if (const size_t parts = edges.by_track[track].size(); parts > many_items)
                reserve_in_large_pages(result_.rows[rows[track]].lanes[Row::path_lane], parts);
        int32_t next = -1;
        edges.walk(tracks, analysis_.profile(), last, span, [&](TrackId track, Range part) {
            result_.rows[rows[track]].lanes[Row::path_lane].push_back(
                {.start = part.from, .end = part.to, .kind = path_kind_, .peer = next});
            next = static_cast<int32_t>(rows[track]);
        });
    }

    uint32_t kind_of_span(const model::Series& series, uint32_t span_kind, Kind::Form form = Kind::single) {
        const analysis::SpanName span = span_name(run_, hierarchy_, series, span_kind);
        Kind kind{.place = {span.place.function, span.place.file, span.place.line}, .path = span.path, .form = form};
        if (!series.is<schema::Region>()) kind.place = place_at(series.location);
        return kind_of({span.name, series.stored_type->subject, span.colour}, kind);
    }

    uint32_t kind_on_gpu(const analysis::GpuSites& sites, const model::Series& series, Kind::Form form = Kind::single) {
        Kind kind{.form = form};
        if (const model::Place* place = sites.of(series)) kind.place = named(*place);
        return kind_of(
            {series.is<schema::GpuCall>() ? series.title() : analysis::work_name(series), series.stored_type->subject},
            kind);
    }

    // What a GPU did is among the spans of its process's main thread.
    void add_spans(uint32_t row) {
        const Process& process = *result_.rows[row].process;
        const analysis::Shift& shift = shift_of(process);
        const analysis::GpuSites sites(run_.code, process);
        std::unordered_map<uint64_t, uint32_t> kinds;
        const auto add = [&](const model::Series& series, const format::Span& span) {
            if (series.is<schema::MpiIo>()) return;  // each is an MPI call too
            if (series.is<schema::BlockingCall>()) return;
            if (hierarchy_.is_guessed_wrong(series) || span.end - span.start < result_.shortest) return;
            uint32_t& kind = kinds[uint64_t{span.series} << 32 | span.kind];
            const bool is_on_gpu = series.is<schema::Kernel, schema::GpuTransfer>();
            const auto work = schema::DeviceWork::unpack(span.value);
            if (kind == 0)
                kind = is_on_gpu || series.is<schema::GpuCall>() ? kind_on_gpu(sites, series)
                                                                 : kind_of_span(series, span.kind);
            const auto stream = is_on_gpu ? stream_rows_.find({&process, work.stream}) : stream_rows_.end();
            if (is_on_gpu && stream == stream_rows_.end()) return;
            const uint64_t bytes = is_on_gpu ? work.bytes : series.is<schema::File>() ? span.value : 0;
            loose_[is_on_gpu ? stream->second : row].push_back({.start = shift(span.start),
                                                                .end = shift(span.end),
                                                                .value = bytes != 0 ? bytes + 1 : 0,
                                                                .kind = kind});
            count_++;
            make_room();
        };
        for_each_span(process, process.threads.at(result_.rows[row].thread),
                      process.segment->range.within(shift.undone(shown_)), add);
    }

    void add_unfinished(uint32_t number) {
        const Row& row = result_.rows[number];
        for (const format::Now& call : row.process->now) {
            const Nanoseconds since = shift_of(*row.process)(call.since_ns);
            if (call.thread == row.thread && since < row.life.to)
                loose_[number].push_back(
                    {.start = since, .end = row.life.to, .kind = kind_at(call.site, Kind::unfinished)});
        }
        const auto add_since = [&](const model::Series& series, std::optional<Nanoseconds> since, const auto& kind) {
            if (!since || !series.is_current || series.thread != row.thread) return;
            if (const Nanoseconds start = shift_of(*row.process)(*since); start < row.life.to)
                loose_[number].push_back({.start = start, .end = row.life.to, .kind = kind()});
        };
        for (const auto& call : row.process->metrics<schema::GpuCall>())
            add_since(call, call.since, [&] { return kind_on_gpu({run_.code, *row.process}, call, Kind::unfinished); });
        if (number == 0 || result_.rows[number - 1].process != row.process)
            region_times_ = region_times(*row.process, hierarchy_);
        for (const analysis::RegionTime& time : region_times_)
            if (!hierarchy_.is_guessed_wrong(*time.region))
                add_since(*time.region, time.since, [&] { return kind_of_span(*time.region, 0, Kind::unfinished); });
    }

    const analysis::Analysis& analysis_;
    const model::Run& run_;
    analysis::Plan plan_;
    Range shown_;
    std::vector<analysis::Shift> shifts_;
    analysis::Hierarchy hierarchy_;
    size_t max_items_;
    size_t count_ = 0;
    Timeline result_;
    std::vector<Lane> loose_;  // each row's items, before they are nested
    std::map<std::pair<const Process*, uint32_t>, uint32_t> rows_;
    std::map<std::pair<const Process*, uint32_t>, uint32_t> stream_rows_;
    std::map<State, uint32_t> state_numbers_;
    std::map<Kind, uint32_t> kind_numbers_;
    std::vector<uint32_t> site_kinds_;
    std::vector<analysis::RegionTime> region_times_;  // of the process of the row at hand
    uint32_t path_kind_;                              // the first, so that 0 can mean "not yet known" for the others
    uint32_t summed_kind_;
};

}  // namespace

Timeline timeline_of(const analysis::Analysis& analysis, size_t max_items) {
    return Gatherer(analysis, max_items).gather();
}

}  // namespace parscope::web
