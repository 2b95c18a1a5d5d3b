#include "report/web/timeline.hpp"

#include "analysis/conveyor.hpp"
#include "analysis/mpi/waiting/critical_path.hpp"
#include "analysis/mpi/waiting/single_calls.hpp"
#include "analysis/regions/times.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/threads/teams.hpp"
#include "report/web/loaded_run.hpp"
#include "report/web/timeline_lanes.hpp"
#include "report/web/timeline_stacks.hpp"

namespace parscope::web {
namespace {

using analysis::TrackId;
using model::Process;
using schema::EventKind;

constexpr size_t many_items = 100'000;

// Calls on their way from the thread that matches them.
struct CallBatch {
    static constexpr size_t capacity = 4096;

    std::vector<analysis::SingleCall> calls;  // of their `deliveries`, only the number is still of use
    std::vector<analysis::Delivery> deliveries;
};

class Gatherer {
public:
    Gatherer(const analysis::Analysis& analysis, size_t max_items, Range asked)
        : analysis_(analysis),
          run_(analysis.run),
          plan_(plan_within(run_, analysis.work_limit)),
          asked_(asked),
          shifts_(plan_.unread_events != 0 ? analysis.waiting().clocks.shifts : analysis.shifts()),
          hierarchy_(run_),
          max_items_(max_items),
          kinds_(analysis, hierarchy_, result_),
          site_kinds_(2 * run_.code.sites.size()) {}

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
            const Row& row = result_.rows[number];
            if (row.stream == nullptr && shown_.length() > 0) add_unfinished(number);
            finish_row(number);
            for (const Lane& lane : row.lanes)
                if (!lane.empty()) all.widen({lane.front().start, lane.back().end});
            all.widen(row.life);
        }
        const Range selected = run_.selection ? run_.range : Range();
        for (const Range range : {all.within(shown_), all.within(shown_).within(asked_).within(selected)})
            if (range.length() > 0) result_.range = range;
        put_in_order(result_.arrows, [](const Arrow& a, const Arrow& b) { return a.received < b.received; });
        for (const Arrow& arrow : result_.arrows)
            result_.longest_flight = std::max(result_.longest_flight, arrow.received - arrow.sent);
        add_stacks(result_, analysis_, shifts_);
        add_steps();
        return std::move(result_);
    }

private:
    const analysis::Shift& shift_of(const Process& process) const { return shifts_[process.segment->node_number]; }

    // Puts a row's items into their lanes, and notes where a search can find them.
    void finish_row(uint32_t number) {
        Row& row = result_.rows[number];
        if (!asked_.is_all())
            std::erase_if(loose_[number],
                          [&](const TimelineItem& item) { return item.end < asked_.from || item.start > asked_.to; });
        const std::vector<uint64_t> calls = nest(std::move(loose_[number]), row.lanes, kinds_);
        result_.occurrences.resize(result_.states.size());
        for (uint32_t kind = 0; kind < calls.size(); kind++) {
            if (calls[kind] == 0) continue;
            Occurrence& found = result_.occurrences[kinds_[kind].state];
            found.calls += calls[kind];
            if (found.bands.empty() || found.bands.back() != number / band_rows)
                found.bands.push_back(number / band_rows);
        }
        std::ranges::reverse(row.lanes[Row::path_lane]);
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

    // A thread that logged nothing and hardly ran has no row, but for the main thread of a rank.
    void add_rows() {
        std::vector<const Process*> processes;
        for (const Process& process : run_.processes)
            if (process.rank) processes.push_back(&process);
        std::ranges::stable_sort(processes, {}, [](const Process* process) {
            return std::tuple(process->world, process->rank, !process->is_rank);
        });
        for (const Process* process : processes) {
            const std::set<uint32_t> busy = busy_threads(*process);
            for (const auto& [number, thread] : process->threads) {
                const bool is_in_call = std::ranges::count(process->now, number, &format::Now::thread) != 0;
                if (thread.events.empty() && thread.spans.empty() && thread.mpi_history.empty() && !is_in_call &&
                    !busy.contains(number) && !(number == 0 && process->is_rank))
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
            if (kind == 0) kind = kinds_.of_call(event.site, is_many ? Kind::many : Kind::single);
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
        if (item.length() >= result_.shortest) {
            count_++;
            return true;
        }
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
            lane.push_back({item.start, item.end, item.value, item.idle, -1, Kinds::summed});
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
            if (part.length() == 0) return;
            if (next >= 0) result_.rows[next].lanes[Row::path_lane].back().tag = static_cast<int32_t>(rows[track]);
            result_.rows[rows[track]].lanes[Row::path_lane].push_back(
                {.start = part.from, .end = part.to, .kind = Kinds::path, .peer = next});
            next = static_cast<int32_t>(rows[track]);
        });
    }

    // What a GPU did is among the spans of its process's main thread.
    void add_spans(uint32_t row) {
        const Process& process = *result_.rows[row].process;
        const analysis::Shift& shift = shift_of(process);
        const analysis::GpuSites sites(run_.code, process);
        std::unordered_map<uint64_t, uint32_t> kinds;
        const auto add = [&](const model::Series& series, const format::Span& span) {
            if (series.is<schema::MpiIo>()) return;  // each is an MPI call too
            const analysis::BlockingCall* blocked = series.as<schema::BlockingCall>();
            if (blocked != nullptr && blocked->kind == "file") return;  // and so is this a file call
            if (hierarchy_.is_guessed_wrong(series) || span.end - span.start < result_.shortest) return;
            uint32_t& kind = kinds[uint64_t{span.series} << 32 | span.kind];
            const bool is_on_gpu = series.is<schema::Kernel, schema::GpuTransfer>();
            const auto work = schema::DeviceWork::unpack(span.value);
            if (kind == 0)
                kind = blocked != nullptr                          ? kinds_.of_blocked(*blocked)
                       : is_on_gpu || series.is<schema::GpuCall>() ? kinds_.on_gpu(sites, series)
                                                                   : kinds_.of_span(series, span.kind);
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

    // Those of the rank that stands for all.
    void add_steps() {
        constexpr size_t max_lines = 2000;
        const analysis::Steps& steps = analysis_.steps();
        if (steps.ranks.empty()) return;
        const analysis::RankSteps& own = steps.ranks.front();
        const auto row = std::ranges::find_if(result_.rows, [&](const Row& any) {
            return any.process->world.value_or(0) == own.world && any.process->rank.value_or(0) == own.rank;
        });
        const size_t stride = own.marks.size() / max_lines + 1;
        for (size_t i = 0; i < own.marks.size() && row != result_.rows.end(); i++)
            if (const analysis::StepMark& mark = own.marks[i]; i % stride == 0 || i + 1 == own.marks.size())
                result_.steps.push_back(
                    {mark.done, shift_of(*row->process)(mark.time), mark.is_exact && !steps.is_guess});
    }

    // What was open at the end of a range may have ended since, and is in the log then.
    void add_if_unlogged(uint32_t row, Nanoseconds since, uint32_t kind) {
        constexpr Nanoseconds slack = 1'000'000;  // the two were not put on the clock at the same time
        const Range open{shift_of(*result_.rows[row].process)(since), result_.rows[row].life.to};
        const auto is_same = [&](const TimelineItem& item) {
            return item.end >= open.to - open.length() / 100 && std::abs(item.start - open.from) <= slack &&
                   kinds_[item.kind].state == kinds_[kind].state && kinds_[item.kind].form != Kind::unfinished;
        };
        if (open.length() > 0 && std::ranges::none_of(loose_[row], is_same))
            loose_[row].push_back({.start = open.from, .end = open.to, .kind = kind});
    }

    void add_unfinished(uint32_t number) {
        const Row& row = result_.rows[number];
        for (const format::Now& call : row.process->now)
            if (call.thread == row.thread)
                add_if_unlogged(number, call.since_ns, kinds_.of_call(call.site, Kind::unfinished));
        const auto add_since = [&](const model::Series& series, std::optional<Nanoseconds> since, const auto& kind) {
            if (since && series.is_current && series.thread == row.thread) add_if_unlogged(number, *since, kind());
        };
        for (const auto& call : row.process->metrics<schema::GpuCall>())
            add_since(call, call.since, [&] {
                return kinds_.on_gpu({run_.code, *row.process}, call, Kind::unfinished);
            });
        for (const auto& call : row.process->metrics<schema::BlockingCall>()) {
            if (call.thread != row.thread || call.kind == "file" || analysis::is_idle_worker(*row.process, call))
                continue;
            add_since(call, call.since, [&] { return kinds_.of_blocked(call, Kind::unfinished); });
            result_.unplaced_blocked += Range{call.logged, call.time}.length();
        }
        if (number == 0 || result_.rows[number - 1].process != row.process)
            region_times_ = region_times(*row.process, hierarchy_);
        for (const analysis::RegionTime& time : region_times_)
            if (!hierarchy_.is_guessed_wrong(*time.region))
                add_since(*time.region, time.since, [&] { return kinds_.of_span(*time.region, 0, Kind::unfinished); });
    }

    const analysis::Analysis& analysis_;
    const model::Run& run_;
    analysis::Plan plan_;
    Range asked_;
    Range shown_;
    std::vector<analysis::Shift> shifts_;
    analysis::Hierarchy hierarchy_;
    size_t max_items_;
    size_t count_ = 0;
    Timeline result_;
    Kinds kinds_;
    std::vector<Lane> loose_;  // each row's items, before they are nested
    std::map<std::pair<const Process*, uint32_t>, uint32_t> rows_;
    std::map<std::pair<const Process*, uint32_t>, uint32_t> stream_rows_;
    std::vector<uint32_t> site_kinds_;
    std::vector<analysis::RegionTime> region_times_;  // of the process of the row at hand
};

}  // namespace

Timeline timeline_of(const analysis::Analysis& analysis, size_t max_items, Range asked) {
    if (analysis.run.selection || asked.from <= 0 || analysis.run.range.from <= asked.from)
        return Gatherer(analysis, max_items, asked).gather();

    // The snapshot that was due at the start of the range came a little late, so the one before is needed.
    constexpr Nanoseconds lateness = 50'000'000;
    const auto part =
        std::make_shared<LoadedRun>(analysis.run.path, analysis::Scope{{asked.from - lateness, asked.to}});
    Timeline timeline = Gatherer(part->analysis, max_items, asked).gather();
    timeline.reloaded = {part, &part->analysis};
    return timeline;
}

}  // namespace parscope::web
