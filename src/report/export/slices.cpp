#include "report/export/slices.hpp"

#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "error/error.hpp"
#include "report/export/lanes.hpp"
#include "report/export/start_order.hpp"

namespace parscope::exporting {
namespace {

using model::Process;
using model::Thread;

class CallBatches {
public:
    CallBatches(const TraceScope& scope, const Process& process, const Thread& thread)
        : stream(process, thread, process.segment->range),
          scope_(scope),
          process_(process),
          next_request_(uint64_t{thread.facts.number} << 40) {}

    bool operator()(SliceBatch& batch) {
        constexpr size_t length = 4096;
        while (batch.slices.size() < length && stream.next())
            if (is_selected(process_, stream.event)) add(batch);
        std::span<const format::Part> later(batch.parts);
        for (Slice& slice : batch.slices) {
            slice.parts = later.first(slice.parts.size());
            later = later.subspan(slice.parts.size());
        }
        return !batch.slices.empty();
    }

    model::EventStream stream;

private:
    void add(SliceBatch& batch) {
        format::Event& event = stream.event;
        const Nanoseconds own_start = event.start;
        const auto unused = std::remove_if(stream.parts.begin(), stream.parts.end(),
                                           [](const format::Part& part) { return only_names_partner(part.kind); });
        stream.parts = {stream.parts.begin(), unused};
        model::convert_times(event, [&](Nanoseconds time) { return scope_.time(process_, time); });
        const Slice call{.kind = event.kind == schema::EventKind::call    ? Slice::call
                                 : event.kind == schema::EventKind::polls ? Slice::polls
                                                                          : Slice::skipped,
                         .start = event.start,
                         .end = event.end,
                         .busy = event.busy,
                         .site = event.site,
                         .value = event.calls,
                         .parts = stream.parts,
                         .first_request = next_request_};
        for (format::Part part : stream.parts) {
            part.posted = part.posted == own_start ? call.start : scope_.time(process_, part.posted);
            batch.parts.push_back(part);
            if (call.was_posted(part))
                batch.slices.push_back({Slice::posting, part.posted, part.posted, 0, 0, 0, next_request_});
            next_request_++;
        }
        batch.slices.push_back(call);
    }

    const TraceScope& scope_;
    const Process& process_;
    uint64_t next_request_;
};

class SpanBatches {
public:
    SpanBatches(const TraceScope& scope, const Strand& strand)
        : scope_(scope), process_(strand.process), blocks_(strand.thread.spans) {
        if (strand.stream != nullptr) stream_ = static_cast<uint64_t>(strand.stream->number);
    }

    bool operator()(SliceBatch& batch) {
        if (next_block_ == blocks_.size()) return false;
        const model::Range range = process_.segment->range;
        const Thread one_block{.spans = {blocks_[next_block_++]}};
        damaged_blocks += model::for_each_span(
            process_, one_block, range, [&](const model::Series& series, const format::Span& span) {
                const Nanoseconds start = scope_.time(process_, std::max(span.start, range.from));
                const Nanoseconds end = std::max(start, scope_.time(process_, std::min(span.end, range.to)));
                Slice slice{Slice::span, start, end, 0, 0, span.kind, span.value, &series};
                // A GPU's spans are filed under the main thread, with their stream in the value's lower bits.
                const bool is_on_gpu = slice.is_on_gpu();
                const auto work = schema::DeviceWork::unpack(span.value);
                if (is_on_gpu) slice.value = work.bytes;
                if ((is_on_gpu ? stream_ == work.stream : !stream_) && has_name(series, span.kind))
                    batch.slices.push_back(slice);
            });
        return true;
    }

    uint64_t damaged_blocks = 0;

private:
    bool has_name(const model::Series& series, uint32_t kind) {
        const auto [known, is_new] = are_named_.try_emplace(uint64_t{series.series_number} << 32 | kind);
        if (is_new) known->second = !scope_.name_of(series, kind).name.empty();
        return known->second;
    }

    const TraceScope& scope_;
    const Process& process_;
    const std::vector<model::StoredBlock>& blocks_;
    std::optional<uint64_t> stream_;
    size_t next_block_ = 0;
    std::unordered_map<uint64_t, bool> are_named_;
};

// These two give what the thread was still in, which no log has.
std::vector<Slice> unfinished_calls(const TraceScope& scope, const Process& process, const Thread& thread) {
    std::vector<Slice> slices;
    const model::Range life = process.life();
    for (const format::Now& call : process.now) {
        if (call.thread != thread.facts.number || call.is_polling || call.since_ns >= life.to) continue;
        // At the end of a range, the log has it.
        if (!thread.events.empty() && thread.events.back().range.to > life.to) continue;
        const Nanoseconds start = scope.time(process, call.since_ns);
        const Nanoseconds end = std::max(start, scope.time(process, life.to));
        slices.push_back({Slice::call, start, end, end - start, call.site, 0, 1});
    }
    return slices;
}

std::vector<Slice> unfinished_regions(const TraceScope& scope, const Process& process, const Thread& thread) {
    std::vector<Slice> slices;
    const model::Range life = process.life();
    if (life.to < process.last_seen()) return slices;
    const auto regions = process.metrics<schema::Region>().listed();
    for (size_t i = regions.size(); i-- > 0;) {
        const auto& series = *regions[i];
        const Nanoseconds since = series.since.value_or(model::never);
        if (series.thread != thread.facts.number || !series.is_current || since >= life.to ||
            scope.name_of(series, 0).name.empty())
            continue;
        const Nanoseconds start = scope.time(process, std::max(since, life.from));
        slices.push_back({.kind = Slice::span,
                          .start = start,
                          .end = std::max(start, scope.time(process, life.to)),
                          .series = &series});
    }
    return slices;
}

}  // namespace

std::vector<Strand> strands_of(const Process& process) {
    std::vector<Strand> strands;
    for (const auto& [number, thread] : process.threads)
        if (!thread.events.empty() || !thread.spans.empty() || (number == 0 && process.is_rank))
            strands.push_back({process, thread});
    if (const auto main = process.threads.find(0); main != process.threads.end())
        for (const auto& stream : process.metrics<schema::GpuStream>())
            strands.push_back({process, main->second, &stream});
    return strands;
}

std::string Strand::name(size_t lane) const {
    const std::string own = stream == nullptr ? fmt::format("thread {}", thread.facts.number)
                            : !stream->id     ? fmt::format("GPU {}, further streams", stream->ordinal)
                                              : fmt::format("GPU {}, stream {}", stream->ordinal, *stream->id);
    return lane == 0 ? own : fmt::format("{}, overlapping {}", own, lane);
}

TraceScope::TraceScope(const analysis::Query& query)
    : run(query.run()), shifts_(query.analysis.shifts()), hierarchy_(run) {
    uint64_t total = 0;
    for (const Process& process : run.processes) {
        if (!query.includes(process)) continue;
        uint64_t own = process.now.size() + process.metrics<schema::Region>().listed().size();
        for (const auto& [number, thread] : process.threads)
            for (const auto* blocks : {&thread.events, &thread.spans})
                for (const model::StoredBlock& block : *blocks) own += block.count;
        if (own == 0 && !process.is_rank) continue;
        total += own;
        processes.push_back(&process);
        origin = std::min(origin, aligned(process, process.facts.started_ns));
    }
    if (total == 0)
        throw Error(fmt::format("{} has no MPI calls, regions or file calls to make a trace of", run.path.string()),
                    "For its samples, use --format folded, pprof or callgrind.");
    std::ranges::stable_sort(processes, {}, [](const Process* process) {
        return std::tuple(process->world, process->rank, !process->is_rank);
    });
    progress_.emplace("Writing", total);
}

std::string TraceScope::name_of(const Process& process) const {
    const std::string rank =
        fmt::format("{}rank {}", run.worlds.size() > 1 ? fmt::format("world {}, ", process.world.value_or(0)) : "",
                    process.rank.value_or(0));
    return process.is_rank ? rank : fmt::format("{} of {}", table::printable(process.facts.name), rank);
}

void TraceScope::visit(const Strand& strand, SliceVisitor& visitor) {
    static const Thread none{.facts = {.number = UINT32_MAX}};
    const Process& process = strand.process;
    const Thread& thread = strand.stream == nullptr ? strand.thread : none;
    CallBatches calls_ahead(*this, process, thread);
    CallBatches call_batches(*this, process, thread);
    SpanBatches spans_ahead(*this, strand);
    SpanBatches span_batches(*this, strand);
    StartOrder calls(std::ref(calls_ahead), std::ref(call_batches), unfinished_calls(*this, process, thread));
    StartOrder spans(std::ref(spans_ahead), std::ref(span_batches), unfinished_regions(*this, process, thread));
    Lanes lanes(visitor);
    while (calls.front() != nullptr || spans.front() != nullptr) {
        const bool is_call =
            spans.front() == nullptr || (calls.front() != nullptr && starts_first(*calls.front(), *spans.front()));
        StartOrder& order = is_call ? calls : spans;
        const Slice& slice = *order.front();
        if (slice.kind != Slice::posting) progress_->advance();
        if (is_call && slice.kind != Slice::posting) calls_ += slice.value;
        if (slice.kind == Slice::skipped) skipped_calls_ += slice.value;
        lanes.add(slice);
        order.pop();
    }
    lanes.finish();
    crowded_spans_ += lanes.crowded_spans;
    damaged_blocks_ += call_batches.stream.damaged_blocks + span_batches.damaged_blocks;
}

uint64_t TraceScope::lost(schema::Loss loss) const {
    uint64_t count = 0;
    for (const Process* process : processes)
        for (const format::Loss& stored : process->facts.losses)
            count += schema::loss_named(stored.name) == loss ? stored.count : 0;
    return count;
}

std::vector<std::string> TraceScope::notes() const {
    const auto number = [](uint64_t count) { return table::with_commas(static_cast<int64_t>(count)); };
    std::vector<std::string> sentences;
    if (skipped_calls_ != 0)
        sentences.push_back(fmt::format(
            "The log was thinned: {} of {} MPI calls are only summed, as `{}`. To keep all, measure with --trace.",
            number(skipped_calls_), number(calls_), importing::unlogged_calls));
    if (const uint64_t count = lost(schema::Loss::brief_spans))
        sentences.push_back(fmt::format(
            "The log lacks {} brief file calls and regions. To keep all, measure with --trace.", number(count)));
    if (const uint64_t count = lost(schema::Loss::events_dropped))
        sentences.push_back(fmt::format("{} events were dropped while the job ran.", number(count)));
    if (crowded_spans_ != 0)
        sentences.push_back(fmt::format("{} spans are left out, since too many overlap.", number(crowded_spans_)));
    if (damaged_blocks_ + run.damaged_files != 0)
        sentences.emplace_back("The run is damaged, and what could not be read is left out.");
    return sentences;
}

}  // namespace parscope::exporting
