#include "store/model/segment_reader.hpp"

#include <cmath>
#include <utility>

namespace parscope::model {
namespace {

template <class T>
const T& item(const std::vector<T>& items, size_t number) {
    return items[number < items.size() ? number : 0];
}

template <class T>
T item_or_zero(const std::vector<T>& items, size_t number) {
    return number < items.size() ? items[number] : T();
}

Segment& add_segment(Run& run, const format::Node& node) {
    const auto known = std::ranges::find(run.nodes, node.name);
    Segment& segment = run.segments.emplace_back();
    segment.node = node;
    segment.node_number = known - run.nodes.begin();
    if (known == run.nodes.end()) run.nodes.push_back(node.name);
    return segment;
}

}  // namespace

SegmentReader::SegmentReader(Run& run, const format::Update& first, Range range, std::optional<Nanoseconds> period)
    : run_(run),
      segment_(add_segment(run, first.node.value_or(format::Node()))),
      asked_(range),
      first_anchor_(first.time_ns, first.wall_ns),
      period_(period),
      record_types_{&run.record_types.front()} {}

void SegmentReader::add_code(const format::Update& update) {
    Code& code = run_.code;
    for (const format::Binary& binary : update.binaries) binaries_.push_back(code.add_binary(binary));
    for (size_t i = 0; i < update.location_binaries.size(); i++)
        locations_.push_back(code.add_location(item(binaries_, update.location_binaries[i]),
                                               item_or_zero(update.location_addresses, i)));
    for (size_t i = 0; i < update.stack_parents.size(); i++)
        segment_.stacks.push_back(code.add_stack(item(segment_.stacks, update.stack_parents[i]),
                                                 item(locations_, item_or_zero(update.stack_locations, i))));
    for (const format::Site& site : update.sites)
        segment_.sites.push_back(
            code.add_site({site.function, site.role, item(locations_, site.location), site.method}));

    const format::Names& names = update.names;
    strings_.insert(strings_.end(), names.strings.begin(), names.strings.end());
    bool is_new = false;
    for (size_t i = 0; i < names.locations.size(); i++) {
        Location& location = code.locations[item(locations_, names.locations[i])];
        if (i == 0 || names.locations[i] != names.locations[i - 1]) is_new = location.places.empty();
        if (is_new)
            location.places.push_back(
                {code.add_function(item(strings_, item_or_zero(names.functions, i)), location.binary),
                 code.add_file(item(strings_, item_or_zero(names.files, i))), item_or_zero(names.lines, i)});
    }
    for (const format::DecodedFunction& function : update.decoded) add_decoded(function);
}

// Most nodes say the same, so it is kept only if it has news.
void SegmentReader::add_decoded(format::DecodedFunction function) {
    bool has_news = false;
    for (uint32_t& location : function.locations) {
        location = item(locations_, location);
        has_news |= !std::exchange(run_.code.locations[location].is_decoded, true);
    }
    for (uint32_t& location : function.after_loads) location = item(locations_, location);
    for (format::Loop& loop : function.loops) loop.location = item(locations_, loop.location);
    if (has_news) run_.code.decoded.push_back(std::move(function));
}

// The nodes of a job share theirs.
void SegmentReader::add_record_types(const format::Update& update) {
    std::deque<StoredType>& types = run_.record_types;
    for (const format::Form& form : update.forms) {
        const auto known =
            std::ranges::find_if(types, [&](const StoredType& type) { return type.form.fields() == form.fields(); });
        record_types_.push_back(known != types.end() ? &*known : &types.emplace_back(bind_record_type(form)));
    }
}

bool SegmentReader::counts_as_mpi(SiteId site) const { return !starts_or_ends_mpi(run_.code.sites[site].role); }

// After the range, all is taken but what adds up.
void SegmentReader::add_facts(Tally& tally, const format::ProcessUpdate& update) const {
    Process& process = *tally.process;
    if (update.process) {
        const format::Process earlier = std::exchange(process.facts, *update.process);
        if (is_past_range_)
            std::tie(process.facts.user_ns, process.facts.system_ns) = std::tie(earlier.user_ns, earlier.system_ns);
    }
    for (const format::Thread& thread : update.threads) {
        format::Thread& facts = process.threads[thread.number].facts;
        if (!is_past_range_) facts = thread;
        if (!process.facts.mpi) {
            process.threads[thread.number].cpu_before_mpi = facts.cpu_ns.value_or(0);
            process.threads[thread.number].queued_before_mpi = facts.queued_ns;
        }
        facts.started_ns = thread.started_ns;
        facts.ended_ns = thread.ended_ns;
    }
    for (format::Cell cell : update.cells) {
        cell.site = segment_.site(cell.site);
        process.counters.push_back({cell});
    }
}

void SegmentReader::add_counts(Tally& tally, const format::ProcessUpdate& update, Nanoseconds time) {
    Process& process = *tally.process;
    for (size_t i = 0; i + format::growth_width <= update.growth.size(); i += format::growth_width) {
        const uint64_t* growth = &update.growth[i];
        if (growth[0] >= process.counters.size()) continue;
        Counter& counter = process.counters[growth[0]];
        const auto duration = static_cast<Nanoseconds>(std::min<uint64_t>(growth[2], never >> 10));
        if (is_time_in_calls(counter.cell.what) && counts_as_mpi(counter.cell.site))
            tally.in_mpi[counter.cell.thread] += duration;
        if (is_past_range_) continue;
        counter.count += growth[1];
        counter.time += duration;
        counter.sent_bytes += growth[3];
        counter.received_bytes += growth[4];
        counter.received_count += growth[5];
    }

    if (process.facts.ended_ns != 0) time = std::min(time, process.facts.ended_ns);
    std::vector<format::Now> calls = update.now;
    std::vector<Counter> in_progress;
    std::map<uint32_t, Nanoseconds> in_mpi = tally.in_mpi;
    for (format::Now& call : calls) {
        call.site = segment_.site(call.site);
        if (call.is_polling) continue;
        const Nanoseconds so_far = std::clamp<Nanoseconds>(time - call.since_ns, 0, never >> 10);
        in_progress.push_back(
            {.cell = {schema::Counted::calls, call.thread, call.site, Counter::key_in_progress}, .time = so_far});
        if (counts_as_mpi(call.site)) in_mpi[call.thread] += so_far;
    }
    for (const auto& [thread, total] : in_mpi) {
        std::vector<RunningTotal>& history = process.threads[thread].mpi_history;
        if (!history.empty() && history.back().time > kept_until_) history.pop_back();
        history.push_back({time, total});
    }
    if (is_past_range_) return;
    process.now = std::move(calls);
    tally.in_progress = std::move(in_progress);
}

void SegmentReader::begin_range(Tally& tally) const {
    Process& process = *tally.process;
    tally.metrics.begin_range();
    for (Counter& counter : process.counters) counter = {counter.cell};
    for (const auto& [number, thread] : process.threads) tally.threads_before[number] = thread.facts;
    tally.in_progress_before = tally.in_progress;
    tally.user_before = process.facts.user_ns;
    tally.system_before = process.facts.system_ns;
}

// The first of each period is kept, so that all nodes keep the same. So is the last before the range, and the last
// before a rank starts MPI, up to which its times are known.
void SegmentReader::keep_or_drop_last(const format::Update& next, Nanoseconds age, bool is_before_range) {
    if (!period_) return;
    constexpr int64_t before_range = INT64_MIN + 1;
    const int64_t period = is_before_range    ? before_range
                           : age >= asked_.to ? INT64_MAX
                                              : int64_t{age} / int64_t{*period_};
    const bool starts_mpi = std::ranges::any_of(next.processes, [&](const format::ProcessUpdate& news) {
        const auto known = tallies_.find(news.id);
        return news.process && news.process->mpi && known != tallies_.end() && !known->second.process->facts.mpi;
    });
    if (keeps_last_ || starts_mpi || (last_period_ == before_range && !is_before_range)) {
        kept_until_ = segment_.snapshots.empty() ? -never : segment_.snapshots.back();
    } else {
        segment_.snapshots.pop_back();
    }
    keeps_last_ = std::exchange(last_period_, period) != period;
}

void SegmentReader::add(const format::Update& update, std::span<const format::StoredFrame> owned) {
    add_code(update);
    add_record_types(update);
    const Nanoseconds job_start = update.time_ns - (update.wall_ns - run_.job.started_ns);
    const Range between{segment_.snapshots.empty() ? job_start : segment_.snapshots.back(), update.time_ns};
    // Snapshots are due at round times, and taken a little later.
    constexpr Nanoseconds round = 100'000'000;
    const Nanoseconds age = update.wall_ns - run_.job.started_ns;
    const Nanoseconds due = !run_.job.imported && age % round < round / 3 ? age - age % round : age;
    const bool is_before_range = asked_.from > 0 && due <= asked_.from;
    keep_or_drop_last(update, age, is_before_range);
    if (!is_past_range_) metrics_.add(update.ledger, record_types_, locations_, between, kept_until_);
    for (const format::ProcessUpdate& news : update.processes) {
        Tally& tally = tallies_[news.id];
        if (tally.process == nullptr) (tally.process = &run_.processes.emplace_back())->segment = &segment_;
        add_facts(tally, news);
        add_counts(tally, news, update.time_ns);
        if (!is_past_range_) tally.metrics.add(news.ledger, record_types_, locations_, between, kept_until_);
        for (const format::Block& block : news.blocks) {
            if (block.frame >= owned.size()) continue;
            const format::StoredFrame& frame = owned[block.frame];
            Thread& thread = tally.process->threads[block.thread];
            const StoredBlock stored{frame, {block.first_ns, block.last_ns}, block.count};
            if (frame.place.kind == format::FrameKind::events) thread.events.push_back(stored);
            if (frame.place.kind == format::FrameKind::samples) thread.samples.push_back(stored);
            if (frame.place.kind == format::FrameKind::spans) thread.spans.push_back(stored);
        }
    }
    last_anchor_ = {update.time_ns, update.wall_ns};
    segment_.snapshots.push_back(update.time_ns);
    segment_.rest = std::clamp<Nanoseconds>(update.rest_ns, segment_.rest, never);
    segment_.load = update.load;
    segment_.losses = update.losses;
    segment_.has_ended = update.is_last;

    if (is_past_range_) return;
    if (is_before_range) {
        for (auto& [id, tally] : tallies_) begin_range(tally);
        metrics_.begin_range();
        segment_.range.from = update.time_ns;
    } else if (age >= asked_.to) {
        is_past_range_ = true;
        segment_.range.to = update.time_ns;
    }
}

void SegmentReader::finish(Tally& tally) const {
    Process& process = *tally.process;
    const auto convert = [&](Nanoseconds& time) { time = time == 0 ? never : segment_.time(time); };
    tally.metrics.finish(process, segment_, process.facts.execs);
    // The range may hold a send's cancellation without its beginning.
    for (Counter& counter : process.counters)
        for (uint64_t* sum : {&counter.count, &counter.sent_bytes}) *sum = std::max<int64_t>(*sum, 0);
    convert(process.facts.started_ns);
    convert(process.facts.ended_ns);
    process.facts.user_ns -= tally.user_before;
    process.facts.system_ns -= tally.system_before;
    if (process.facts.mpi) {
        convert(process.facts.mpi->init_returned_ns);
        convert(process.facts.mpi->finalize_entered_ns);
    }
    for (format::Now& call : process.now) {
        convert(call.since_ns);
        if (run_.code.sites[call.site].function == "MPI_Abort") process.aborted = call.since_ns;
    }
    for (auto& [number, thread] : process.threads) {
        const format::Thread& before = tally.threads_before[number];
        thread.facts.number = number;
        if (thread.facts.cpu_ns) *thread.facts.cpu_ns -= before.cpu_ns.value_or(0);
        thread.facts.system_ns -= before.system_ns;
        thread.facts.queued_ns -= before.queued_ns;
        const auto in_range = [&](Nanoseconds time, Nanoseconds earlier) {
            return process.facts.mpi ? Range{earlier, time}.length() : Nanoseconds(0);
        };
        thread.cpu_before_mpi = in_range(thread.cpu_before_mpi, before.cpu_ns.value_or(0));
        thread.queued_before_mpi = in_range(thread.queued_before_mpi, before.queued_ns);
        convert(thread.facts.started_ns);
        convert(thread.facts.ended_ns);
        for (RunningTotal& total : thread.mpi_history) convert(total.time);
        for (auto* blocks : {&thread.events, &thread.samples, &thread.spans}) {
            for (StoredBlock& block : *blocks) {
                convert(block.range.from);
                convert(block.range.to);
            }
        }
    }

    // What a call had lasted before the range comes off the longest calls of its site, among which it is by now.
    process.counters.insert(process.counters.end(), tally.in_progress.begin(), tally.in_progress.end());
    for (const Counter& before : tally.in_progress_before) {
        Counter* longest = nullptr;
        for (Counter& counter : process.counters) {
            const format::Cell& cell = counter.cell;
            const bool may_hold_it = cell.what == schema::Counted::calls && cell.site == before.cell.site &&
                                     cell.thread == before.cell.thread && counter.time >= before.time;
            if (may_hold_it && (longest == nullptr || cell.key > longest->cell.key)) longest = &counter;
        }
        if (longest != nullptr) longest->time -= before.time;
    }
    std::erase_if(process.counters, [](const Counter& counter) {
        return counter.count == 0 && counter.time == 0 && counter.received_count == 0;
    });
}

void SegmentReader::finish() {
    // More than this is no error of calibration: the wall clock was set.
    constexpr double greatest_drift = 1e-3;
    const auto [first_time, first_wall] = first_anchor_;
    const auto elapsed = static_cast<double>(last_anchor_.first - first_time);
    const double drift = elapsed > 0 ? static_cast<double>(last_anchor_.second - first_wall) / elapsed - 1 : 0;
    segment_.drift = std::abs(drift) < greatest_drift ? drift : 0;
    const Nanoseconds age = first_wall - run_.job.started_ns;
    segment_.origin = first_time - std::llround(static_cast<double>(age) / (1 + segment_.drift));
    for (Nanoseconds& snapshot : segment_.snapshots) snapshot = segment_.time(snapshot);
    segment_.first_snapshot = segment_.time(first_time);
    segment_.last_snapshot = segment_.time(last_anchor_.first);
    if (segment_.range.from != -never) segment_.range.from = segment_.time(segment_.range.from);
    if (segment_.range.to != never) segment_.range.to = segment_.time(segment_.range.to);
    for (auto& [id, tally] : tallies_) finish(tally);
    metrics_.finish(segment_, segment_);
}

}  // namespace parscope::model
