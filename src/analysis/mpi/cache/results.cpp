#include "analysis/mpi/cache/results.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schema/gpu.hpp"

namespace parscope::analysis::cache {
namespace {

// It either writes or reads, so that one function lists a struct's fields for both. What it reads may be anything, so
// each number that is later used as an index or a time is checked.
class Packer {
public:
    explicit Packer(const Run& run) : run_(run) {
        for (const Process& process : run.processes) numbers_.emplace(&process, numbers_.size() + 1);
    }
    Packer(const Run& run, std::string_view bytes) : run_(run), reads_(true), in_(bytes) {}

    template <class... Things>
    void operator()(Things&... things) {
        (pass(things), ...);
    }

    // Writing changes nothing.
    template <class... Things>
    std::string packed(const Things&... things) {
        (*this)(const_cast<Things&>(things)...);
        return std::string(out_.bytes());
    }

    template <class Thing>
    std::optional<Thing> unpacked() {
        Thing thing;
        pass(thing);
        return fits_ && in_.at_end() ? std::optional(std::move(thing)) : std::nullopt;
    }

    // What a time slice's result must fit.
    size_t threads = 0;
    size_t intervals = 0;
    const Profile* profile = nullptr;

private:
    void require(bool is_so) { fits_ &= is_so; }

    template <Whole Number>
    void pass(Number& number) {
        require(!reads_ || !in_.at_end());
        if (reads_) number = static_cast<Number>(in_.next_signed());
        if (!reads_) out_.add_signed(static_cast<int64_t>(number));
        if constexpr (std::same_as<Number, Nanoseconds>) require(-model::never <= number && number <= model::never);
    }

    // Many end in zeros, which then take no room.
    void pass(double& number) {
        uint64_t bits = __builtin_bswap64(std::bit_cast<uint64_t>(number));
        pass(bits);
        if (reads_) number = std::bit_cast<double>(__builtin_bswap64(bits));
        require(std::isfinite(number));
    }

    void pass(float& number) {
        auto bits = std::bit_cast<uint32_t>(number);
        pass(bits);
        if (reads_) number = std::bit_cast<float>(bits);
    }

    template <class T>
    void pass(std::optional<T>& thing) {
        bool is_there = thing.has_value();
        pass(is_there);
        if (is_there) pass(thing ? *thing : thing.emplace());
    }

    template <class First, class Second>
    void pass(std::pair<First, Second>& pair) {
        (*this)(const_cast<std::remove_const_t<First>&>(pair.first), pair.second);
    }

    template <class Item, class List>
    void pass_items(List& list) {
        size_t size = list.size();
        pass(size);
        if (!reads_)
            for (auto& item : list) pass(item);
        for (; reads_ && size > 0 && fits_; size--) {
            Item item{};
            pass(item);
            list.insert(list.end(), std::move(item));
        }
    }

    void pass(schema::LossCounts& losses) {
        for (uint64_t& count : losses.counts) pass(count);
    }

    template <class T>
    void pass(std::vector<T>& list) {
        pass_items<T>(list);
    }

    template <class Key, class T>
    void pass(std::map<Key, T>& map) {
        pass_items<std::pair<Key, T>>(map);
    }

    void pass(const Process*& process) {
        size_t number = process == nullptr ? 0 : numbers_.at(process);
        pass(number);
        require(number <= run_.processes.size());
        if (reads_ && fits_ && number != 0) process = &run_.processes[number - 1];
    }

    void pass_series(const Process* process, const model::Series*& series) {
        uint32_t number = series == nullptr ? 0 : series->series_number;
        pass(number);
        if (reads_ && process != nullptr) series = process->find_series(number);
    }

    bool is_site(SiteId site) const { return site < run_.code.sites.size(); }
    bool is_function(std::optional<FunctionId> id) const { return id < run_.code.functions.size(); }
    bool is_track(TrackId track) const { return static_cast<size_t>(track) < threads; }

    void pass(LoggedTime& time) { (*this)(time.time, time.wait, time.other); }
    void pass(Bucket& bucket) { (*this)(bucket.key, bucket.calls, bucket.time, bucket.wait, bucket.gain); }
    void pass(SiteWait& site) { (*this)(site.wait, site.is_estimated, site.between_polls); }
    void pass(WorldReplay& world) {
        (*this)(world.span, world.ideal_span, world.span_without_barriers, world.is_estimated);
    }
    void pass(Lag& lag) { (*this)(lag.first, lag.last); }
    void pass(ClockFit& fit) { (*this)(fit.offset, fit.drift, fit.uncertainty, fit.bounds); }

    void pass(Shift& shift) {
        (*this)(shift.range.from, shift.range.to, shift.knots);
        require(fits_ && shift.range.length() > 0 && (shift.knots.empty() || shift.knots.size() == Shift::pieces + 1));
        for (const double knot : shift.knots) require(std::abs(knot) <= static_cast<double>(model::never));
    }

    void pass(Partition::Round& its) {
        (*this)(its.is_replay, its.shifts, its.interval_ends);
        require(its.shifts.size() == run_.nodes.size() && std::ranges::is_sorted(its.interval_ends));
    }

    void pass(Bound& bound) {
        (*this)(bound.from, bound.to, bound.time, bound.slack);
        require(std::max(bound.from, bound.to) < run_.nodes.size());
    }

    void pass(Bounds& bounds) {
        (*this)(bounds.tightest, bounds.counts);
        require(bounds.counts.size() == run_.nodes.size());
    }

    void pass(Cause& cause) {
        LateActivity& activity = cause.activity;
        (*this)(cause.bucket, cause.kind, activity.track, activity.site, activity.next_site, activity.in_call,
                activity.witness, activity.witness_site);
        require(cause.kind <= WaitKind::finalize && is_site(activity.next_site) &&
                (activity.track == no_track || (is_track(activity.track) && is_track(activity.witness))) &&
                (is_site(activity.site) || !activity.in_call));
    }

    void pass(Weights& weights) {
        (*this)(weights.path, weights.sum, weights.squares);
        require(weights.path < paths_.size());
        if (reads_ && fits_) weights.path = paths_[weights.path];
    }

    void pass(Comparison& comparison) {
        (*this)(comparison.late, comparison.waiter, comparison.waited);
        if (!reads_) return;
        for (PathWeights* weights : {&comparison.late, &comparison.waiter})
            std::ranges::sort(*weights, {}, &Weights::path);
    }

    void pass(SiteTally& site) { (*this)(site.buckets, site.causes, site.comparisons, site.polls, site.between_polls); }

    void pass(PathEdges::Edge& edge) {
        (*this)(edge.time, edge.from, edge.wait, edge.min_asleep);
        require(is_track(edge.from));
    }

    void pass(Tally& tally) {
        (*this)(tally.sites, tally.intervals, tally.on_ideal_network, tally.without_barriers, tally.is_thinned,
                tally.has_partners);
        require(tally.intervals.size() == intervals && (tally.sites.empty() || is_site(tally.sites.rbegin()->first)));
    }

    // Processes number their paths differently, so the writer's come first, each after its parent.
    void pass(PathStep& step) {
        (*this)(step.parent, step.place.function, step.place.file, step.place.line, step.is_inlined);
        require(is_function(step.place.function) && step.place.file < run_.code.files.size() &&
                step.parent < paths_.size());
        if (reads_ && fits_) paths_.push_back(profile->path_to({paths_[step.parent], step.place, step.is_inlined}));
    }

    void pass(SliceResult& slice) {
        (*this)(slice.tallies, slice.edges.by_track, slice.losses);
        require(slice.tallies.size() == threads && slice.edges.by_track.size() == threads);
    }

    void pass(ThreadSite& where) {
        (*this)(where.process, where.thread, where.site);
        require(where.process != nullptr && is_site(where.site));
    }

    void pass(Wait& wait) {
        (*this)(wait.waiter, wait.kind, wait.time, wait.is_estimated, wait.cause, wait.function, wait.is_sampled,
                wait.next_site);
        pass_series(wait.cause, wait.on_gpu);
        require(wait.on_gpu == nullptr || wait.on_gpu->is<schema::Kernel, schema::GpuTransfer>());
        require(wait.kind <= WaitKind::finalize && is_function(wait.function) && is_site(wait.next_site));
    }

    void pass(PathPart& part) {
        (*this)(part.process, part.function, part.time, part.is_estimated);
        require(part.process != nullptr && is_function(part.function));
    }

    void pass(FileSplit& split) {
        (*this)(split.process, split.time, split.own_files, split.others_files, split.wait, split.is_known,
                split.is_estimated);
        const model::Series* calls = split.calls;
        pass_series(split.process, calls);
        split.calls = calls != nullptr ? calls->as<schema::MpiIo>() : nullptr;
        require(split.calls != nullptr);
    }

    void pass(Waiting& waiting) {
        (*this)(waiting.sites, waiting.waits, waiting.critical_path, waiting.worlds, waiting.file_calls,
                waiting.clocks.shifts, waiting.clocks.fits, waiting.interval_ends, waiting.logged, waiting.losses,
                waiting.events);
        require(waiting.clocks.shifts.size() == run_.nodes.size() && waiting.clocks.fits.size() == run_.nodes.size());
        require(std::ranges::is_sorted(waiting.interval_ends));
        for (const auto& [thread, times] : waiting.logged) require(times.size() == waiting.interval_ends.size());
    }

    const Run& run_;
    bool reads_ = false;
    bool fits_ = true;
    std::vector<PathId> paths_{0};  // the reader's numbers, by the writer's
    format::ColumnReader in_;
    format::ColumnWriter out_;
    std::unordered_map<const Process*, size_t> numbers_;
};

}  // namespace

std::string pack(const Partition::Round& round, const Run& run) { return Packer(run).packed(round); }
std::string pack(const Bounds& bounds, const Run& run) { return Packer(run).packed(bounds); }
std::string pack(const Waiting& waiting, const Run& run) { return Packer(run).packed(waiting); }

std::string pack(const SliceResult& slice, const Run& run, const Profile& profile) {
    return Packer(run).packed(std::vector(profile.paths.begin() + 1, profile.paths.end()), slice);
}

std::optional<Partition::Round> unpack_round(std::string_view bytes, const Run& run) {
    return Packer(run, bytes).unpacked<Partition::Round>();
}

std::optional<Bounds> unpack_bounds(std::string_view bytes, const Run& run) {
    return Packer(run, bytes).unpacked<Bounds>();
}

std::optional<Waiting> unpack_waiting(std::string_view bytes, const Run& run) {
    return Packer(run, bytes).unpacked<Waiting>();
}

std::optional<SliceResult> unpack_slice(std::string_view bytes, const Run& run, const Profile& profile, size_t threads,
                                        size_t intervals) {
    Packer packer(run, bytes);
    packer.threads = threads;
    packer.intervals = intervals;
    packer.profile = &profile;
    std::vector<PathStep> paths;
    packer(paths);
    return packer.unpacked<SliceResult>();
}

}  // namespace parscope::analysis::cache
