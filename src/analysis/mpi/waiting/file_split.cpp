#include "analysis/mpi/waiting/file_split.hpp"

#include <utility>

#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

// In order, and apart.
using Ranges = std::vector<Range>;

Ranges united(Ranges all) {
    std::ranges::sort(all, {}, &Range::from);
    Ranges apart;
    for (const Range& period : all) {
        if (apart.empty() || period.from > apart.back().to) apart.push_back(period);
        apart.back().to = std::max(apart.back().to, period.to);
    }
    return apart;
}

std::span<const Range> reaching_into(const Ranges& periods, Range range) {
    if (range.length() == 0) return {};
    const auto first = std::ranges::upper_bound(periods, range.from, {}, &Range::to);
    return {first, std::ranges::lower_bound(first, periods.end(), range.to, {}, &Range::from)};
}

Nanoseconds covered(const Ranges& periods, Range range) {
    Nanoseconds time = 0;
    for (const Range& period : reaching_into(periods, range)) time += period.within(range).length();
    return time;
}

// One rank's part in a call.
struct FileCall {
    size_t split;
    Range range;
    Range asked;          // of the report
    const Ranges* files;  // of its thread, inside any such call
    bool has_returned;

    bool has_ended() const { return has_returned && range.to <= asked.to; }
    bool is_counted() const { return has_ended() && range.to > asked.from; }
};

// What the logged calls of a split add up to.
struct LoggedFileCalls {
    double calls = 0;
    double without_own_files = 0;
    bool is_any = false;
};

class FileSplitter {
public:
    FileSplitter(const Run& run, const model::World& world, std::vector<FileSplit>& splits,
                 const std::vector<Shift>& shifts, FileWaits* waits)
        : run_(run), world_(world), splits_(splits), first_split_(splits.size()), shifts_(shifts), waits_(waits) {}

    void add(const Process& process, bool reads_spans) {
        std::map<uint32_t, size_t> by_series;
        for (const auto& calls : process.metrics<schema::MpiIo>()) {
            by_series[calls.series_number] = splits_.size();
            splits_.push_back(
                {&process, &calls, static_cast<double>(calls.time), static_cast<double>(calls.own_files)});
        }
        if (by_series.empty() || !reads_spans) return;
        for (const auto& [number, thread] : process.threads) read(process, thread, by_series);
    }

    void finish() {
        const bool has_all_ranks = world_.missing_ranks() == 0;
        for (const auto& [identity, calls] : collectives_) {
            const bool is_whole = calls.size() == schema::CollectiveIo::unpack(identity).members;
            if (is_whole || (has_all_ranks && std::ranges::none_of(calls, &FileCall::has_ended)))
                split(calls, is_whole);
        }
        for (size_t i = first_split_; i < splits_.size(); i++) scale(splits_[i], logged_[i]);
    }

private:
    void read(const Process& process, const model::Thread& thread, const std::map<uint32_t, size_t>& by_series) {
        const Shift& shift = shifts_[process.segment->node_number];
        const Range asked = shift(process.segment->range);
        Ranges& inside = files_.emplace_back();
        Ranges since_last;
        Nanoseconds logged_until = -model::never;
        const auto add_call = [&](const FileCall& call, std::optional<uint64_t> identity) {
            Ranges own;
            for (const Range& file_call : std::exchange(since_last, {}))
                if (file_call.within(call.range).length() > 0) own.push_back(file_call.within(call.range));
            fit_to_range(call, united(own));
            if (!identity) return;
            inside.insert(inside.end(), own.begin(), own.end());
            collectives_[*identity].push_back(call);
        };
        model::for_each_span(process, thread, {}, [&](const model::Series& series, const format::Span& span) {
            const Range range{shift(span.start), shift(span.end)};
            if (series.is<schema::File>()) since_last.push_back(range);
            const auto split = by_series.find(series.series_number);
            if (split == by_series.end()) return;
            add_call({split->second, range, asked, &inside, true},
                     static_cast<schema::MpiIo::Span>(span.kind) == schema::MpiIo::Span::collective
                         ? std::optional(span.value)
                         : std::nullopt);
            logged_until = span.end;
        });

        for (const format::Now& now : process.now) {
            const format::Site& site = run_.code.sites[now.site];
            const auto split = std::ranges::find_if(by_series, [&](const auto& known) {
                const auto& calls = *splits_[known.second].calls;
                return calls.thread == now.thread && calls.location == site.location && calls.function == site.function;
            });
            if (now.thread != thread.facts.number || split == by_series.end() || logged_until > now.since_ns) continue;
            const Range range{shift(now.since_ns), shift(process.life().to)};
            for (const auto& time : process.metrics<schema::FileTime>())
                if (time.since_in_mpi && time.thread == now.thread)
                    since_last.push_back({shift(*time.since_in_mpi), range.to});
            const format::Awaited* awaited = now.awaited.empty() ? nullptr : &now.awaited.front();
            add_call({split->second, range, asked, &inside, false},
                     awaited == nullptr ? std::nullopt
                                        : std::optional(schema::CollectiveIo{awaited->communicator + awaited->number,
                                                                             static_cast<uint32_t>(awaited->tag)}
                                                            .pack()));
        }
        inside = united(std::move(inside));
    }

    // The counters hold the whole of each call that returned in the range, and nothing of any other.
    void fit_to_range(const FileCall& call, const Ranges& own) {
        const Range part = call.range.within(call.is_counted() ? Range{.to = call.asked.from} : call.asked);
        const double sign = call.is_counted() ? -1 : 1;
        if (part.length() == 0 || run_.selection) return;  // narrowing has done it
        splits_[call.split].time += sign * static_cast<double>(part.length());
        splits_[call.split].own_files += sign * static_cast<double>(covered(own, part));
    }

    const Ranges& all_ranks_files() {
        if (!all_files_) {
            Ranges all;
            for (const Ranges& periods : files_) all.insert(all.end(), periods.begin(), periods.end());
            all_files_ = united(std::move(all));
        }
        return *all_files_;
    }

    // Unless it `is_whole`, some rank has yet to enter, which is taken to be any that is still in a file call.
    void split(std::vector<FileCall> calls, bool is_whole) {
        const auto entry_of = [](const FileCall& call) { return call.range.from; };
        std::ranges::sort(calls, {}, entry_of);
        Ranges anyones;
        for (const FileCall& call : calls)
            for (const Range& period : reaching_into(*call.files, call.range)) anyones.push_back(period);
        anyones = united(std::move(anyones));
        for (const FileCall& call : calls) {
            const Range shown = call.range.within(call.asked);
            if (shown.length() == 0 && !call.is_counted()) continue;
            // A rank that entered after this one had left was not waited for.
            const FileCall& last =
                is_whole ? std::ranges::upper_bound(calls, std::max(call.range.to, call.range.from), {}, entry_of)[-1]
                         : call;
            const Nanoseconds all_here = is_whole ? last.range.from : model::never;
            const Range before = shown.within({.to = all_here});
            const Range after = shown.within({.from = all_here});
            // While the last rank is still writing for an earlier call, it is the disk that the others wait for.
            Ranges held;
            for (const Ranges* files : {call.files, is_whole ? last.files : &all_ranks_files()})
                for (const Range& period : reaching_into(*files, before)) held.push_back(period);
            const Nanoseconds held_time = covered(united(std::move(held)), before);
            const Nanoseconds own = covered(*call.files, shown);
            if (waits_ != nullptr)
                (*waits_)[splits_[call.split].process].push_back({call.range, before.length() - held_time});
            splits_[call.split].wait += static_cast<double>(before.length() - held_time);
            splits_[call.split].others_files += static_cast<double>(held_time + covered(anyones, after) - own);
            LoggedFileCalls& logged = logged_[call.split];
            logged = {logged.calls + (call.is_counted() ? 1 : 0),
                      logged.without_own_files + static_cast<double>(shown.length() - own), true};
        }
    }

    // To the exact counters.
    static void scale(FileSplit& split, const LoggedFileCalls& logged) {
        split.time = std::max(split.time, 0.0);
        split.own_files = std::clamp(split.own_files, 0.0, split.time);
        if (split.calls->kind != "collective" || split.time == 0) return;
        split.is_known = logged.is_any;
        split.is_estimated = split.calls->calls > logged.calls;
        const double factor =
            logged.without_own_files > 0 ? (split.time - split.own_files) / logged.without_own_files : 0;
        split.wait *= factor;
        split.others_files *= factor;
    }

    const Run& run_;
    const model::World& world_;
    std::vector<FileSplit>& splits_;
    size_t first_split_;
    const std::vector<Shift>& shifts_;
    FileWaits* waits_;
    std::deque<Ranges> files_;
    std::optional<Ranges> all_files_;
    std::unordered_map<uint64_t, std::vector<FileCall>> collectives_;
    std::unordered_map<size_t, LoggedFileCalls> logged_;
};

std::vector<FileSplit> split_all(const Run& run, const std::vector<Shift>& shifts, bool reads_spans, FileWaits* waits) {
    std::vector<FileSplit> splits;
    for (const model::World& world : run.worlds) {
        FileSplitter splitter(run, world, splits, shifts, waits);
        for (const Process* process : world.ranks)
            if (process != nullptr) splitter.add(*process, reads_spans);
        splitter.finish();
    }
    return splits;
}

Nanoseconds start_of(const FileWait& wait) { return wait.call.from; }

}  // namespace

std::vector<FileSplit> split_file_calls(const Run& run, const std::vector<Shift>& shifts, bool reads_spans) {
    return split_all(run, shifts, reads_spans, nullptr);
}

FileWaits file_waits_of(const Run& run, const std::vector<Shift>& shifts) {
    FileWaits waits;
    split_all(run, shifts, true, &waits);
    for (auto& [process, own] : waits) std::ranges::sort(own, {}, start_of);
    return waits;
}

std::optional<Nanoseconds> wait_at(const FileWaits& waits, const Process& process, Nanoseconds time) {
    const auto own = waits.find(&process);
    if (own == waits.end()) return std::nullopt;
    const auto after = std::ranges::upper_bound(own->second, time, {}, start_of);
    if (after == own->second.begin() || after[-1].call.to < time) return std::nullopt;
    return after[-1].wait;
}

}  // namespace parscope::analysis
