#include "analysis/mpi/waiting/waiting.hpp"

#include <array>

#include "analysis/mpi/waiting/critical_path.hpp"
#include "analysis/mpi/waiting/estimate.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"
#include "analysis/mpi/waiting/partition.hpp"
#include "analysis/mpi/waiting/what_if.hpp"
#include "store/model/selection.hpp"

namespace parscope::analysis {
namespace {

// Snapshots of the first node, so that time in MPI is exact in each interval.
std::vector<Nanoseconds> choose_intervals(const Overview& overview) {
    constexpr int intervals = 30;
    if (overview.ranks.empty()) return {};
    const model::Segment& segment = *overview.ranks.front().process->segment;
    Range all = model::no_range;
    for (const RankTime& rank : overview.ranks) all.widen(rank.span);
    std::vector<Nanoseconds> ends;
    const Nanoseconds min_length = all.length() / intervals;
    for (const Nanoseconds snapshot : segment.snapshots)
        if (snapshot - (ends.empty() ? all.from : ends.back()) > min_length && all.to - snapshot > min_length / 2)
            ends.push_back(snapshot);
    ends.push_back(all.to);
    return ends;
}

bool has_few_spans(const Run& run) {
    constexpr uint64_t max_spans = 10'000'000;
    constexpr uint64_t a_block = 100;
    uint64_t spans = 0;
    for (const Process& process : run.processes)
        for (const auto& [number, thread] : process.threads)
            for (const model::StoredBlock& block : thread.spans) spans += a_block + block.count;
    return spans <= max_spans;
}

class WorldAnalysis {
public:
    WorldAnalysis(const Run& run, const Tracks& tracks, const SliceSum& sum, const Profile& profile,
                  const Culprits& culprits, Waiting& result)
        : run_(run),
          tracks_(tracks),
          sum_(sum),
          profile_(profile),
          culprits_(culprits),
          result_(result),
          after_(tracks.size()) {}

    void add_waits(const std::vector<SiteEstimate>& estimates) {
        for (const SiteEstimate& site : estimates)
            for (const auto& [cause, time] : site.causes)
                if (cause.second.witness == site.track)
                    waited_[{site.track, cause.second.track, cause.second.site}] += time;
        if (result_.is_partial() && !profile_.is_whole) choose_samples();
        for (const SiteEstimate& site : estimates) {
            const ThreadSite waiter{tracks_[site.track].process, tracks_[site.track].thread, site.site};
            result_.sites[waiter] = {site.wait, site.is_estimated};
            const auto logged = sum_.tallies[site.track].sites.find(site.site);
            if (logged != sum_.tallies[site.track].sites.end() && logged->second.polls != 0)
                result_.sites[waiter].between_polls =
                    static_cast<double>(logged->second.between_polls) / static_cast<double>(logged->second.polls);
            const bool is_finalize = run_.code.sites[site.site].role == schema::Role::shut_down;
            for (const auto& [cause, time] : site.causes) {
                if (time <= 0) continue;
                Wait wait{waiter, is_finalize ? WaitKind::finalize : cause.first, time, site.is_estimated};
                if (cause.second.track != no_track) name_cause(wait, cause.second);
                result_.waits.push_back(wait);
            }
        }
    }

    void add_replay(std::span<const RankTime> ranks, const std::vector<SiteEstimate>& estimates) {
        const auto [span, last] = course_of(tracks_, ranks);
        Nanoseconds ideal_end = -model::never;
        Nanoseconds end_without_barriers = -model::never;
        Nanoseconds max_computing = 0;
        Nanoseconds max_span = 0;
        std::map<TrackId, Nanoseconds> ends;
        for (const RankTime& rank : ranks) {
            const TrackId track = tracks_.find(*rank.process, rank.thread);
            if (track == no_track || rank.span.length() == 0) continue;
            const Nanoseconds end = ends[track] = (*tracks_[track].shift)(rank.span.to);
            ideal_end = std::max(ideal_end, end - sum_.tallies[track].on_ideal_network.last);
            end_without_barriers = std::max(end_without_barriers, end - sum_.tallies[track].without_barriers.last);
            max_computing = std::max(max_computing, rank.computing());
            max_span = std::max(max_span, rank.span.length());
        }
        // Each rank enters a step or a region in its own time, so what it gains there is added up call by call.
        const bool is_by_rank = run_.selection && !run_.selection->is_set_up;
        WorldReplay& world = result_.worlds.emplace_back(WorldReplay{is_by_rank ? max_span : span.length()});
        if (last == no_track) return;
        world.is_estimated = std::ranges::any_of(sum_.tallies, &Tally::is_thinned);
        const double ideal = is_by_rank ? ideal_selected(estimates, ranks)
                             : world.is_estimated
                                 ? static_cast<double>(span.length()) - usual_gain(estimates, ends, span)
                                 : static_cast<double>(ideal_end - span.from);
        if (std::ssize(ranks) == tracks_.world.size)
            world.ideal_span =
                std::min(std::max(ideal, static_cast<double>(max_computing)), static_cast<double>(world.span));
        const bool has_gaps = is_by_rank && run_.selection->is_region;
        if (world.ideal_span && !world.is_estimated && !has_gaps && has_many_barriers(run_, tracks_))
            world.span_without_barriers =
                static_cast<double>(std::max(end_without_barriers - span.to + world.span, max_computing));
        world.is_estimated |= 200 * sum_.doubt_in_lags > span.length() || has_gaps;
        const auto samples = [&](TrackId track) {
            return has_samples(track) ? samples_of(track) : std::vector<Sample>();
        };
        for (const PathPart& part : critical_path(tracks_, sum_, profile_, culprits_, samples, last, span))
            result_.critical_path.push_back(part);
    }

private:
    double ideal_selected(const std::vector<SiteEstimate>& estimates, std::span<const RankTime> ranks) const {
        std::vector<double> gains(tracks_.size());
        for (const SiteEstimate& site : estimates)
            if (!starts_or_ends_mpi(run_.code.sites[site.site].role)) gains[site.track] += site.gain;
        double ideal = 0;
        for (const RankTime& rank : ranks)
            if (const TrackId track = tracks_.find(*rank.process, rank.thread); track != no_track)
                ideal = std::max(ideal, static_cast<double>(rank.span.length()) - gains[track]);
        return ideal;
    }

    // Ranks that run to the end all gain about the same, so their mean is the best estimate.
    double usual_gain(const std::vector<SiteEstimate>& estimates, std::map<TrackId, Nanoseconds> ends,
                      Range span) const {
        std::erase_if(ends, [&](const auto& entry) { return 20 * (span.to - entry.second) > span.length(); });
        double gain = 0;
        for (const SiteEstimate& site : estimates)
            if (ends.contains(site.track) && !starts_or_ends_mpi(run_.code.sites[site.site].role)) gain += site.gain;
        return gain / static_cast<double>(ends.size());
    }

    // There is no time to read every thread's samples. Those of the greatest causes are read, and of the thread that
    // waited longest for each, which then stands for the others that did.
    void choose_samples() {
        constexpr size_t max_causes = 64;
        std::map<std::pair<TrackId, SiteId>, std::pair<double, std::pair<double, TrackId>>> causes;
        for (const auto& [key, time] : waited_) {
            auto& [sum, longest] = causes[{std::get<1>(key), std::get<2>(key)}];
            sum += time;
            longest = std::max(longest, {time, std::get<0>(key)});
        }
        std::vector<std::pair<double, std::pair<TrackId, SiteId>>> order;
        for (const auto& [cause, times] : causes)
            if (cause.first != no_track) order.emplace_back(-times.first, cause);
        std::ranges::sort(order);
        for (const auto& [time, cause] : std::span(order).first(std::min(order.size(), max_causes)))
            chosen_.insert({cause.first, chief_witnesses_[cause] = causes[cause].second.second});
    }

    bool has_samples(TrackId track) const {
        return !result_.is_partial() || profile_.keeps(*tracks_[track].process) || chosen_.contains(track);
    }

    std::vector<Sample> samples_of(TrackId track) const {
        return profile_.wall(*tracks_[track].process, tracks_[track].thread);
    }

    const PathWeights& samples_after(TrackId track, SiteId site) {
        std::map<SiteId, PathWeights>& after = after_[track];
        if (after.empty()) {
            const std::vector<Sample> samples = samples_of(track);
            add_samples(after[LateActivity::anywhere], samples);
            for (const Sample& sample : samples)
                if (!sample.in_call) add_samples(after[sample.site], {&sample, 1});
        }
        return after[site];
    }

    // From the sharpest evidence to the broadest: the time before the logged waits, all periods that follow the
    // same call, the whole run, and at last what the late thread does there, whatever the waiter does.
    std::optional<FunctionId> find_function(LateActivity activity) {
        const auto chief = chief_witnesses_.find({activity.track, activity.site});
        if (chief != chief_witnesses_.end() && !has_samples(activity.witness)) activity.witness = chief->second;
        if (!has_samples(activity.track) || !has_samples(activity.witness)) return std::nullopt;
        const auto& witnessed = sum_.tallies[activity.witness].sites;
        const auto site = witnessed.find(activity.witness_site);
        const bool is_brief = site != witnessed.end() && is_mostly_brief(site->second);
        const auto [sharp, is_new] = by_waits_.try_emplace({activity.witness, activity.track, activity.witness_site});
        if (is_new && site != witnessed.end() && !is_brief && site->second.comparisons.contains(activity.track)) {
            const Comparison& compared = site->second.comparisons.at(activity.track);
            sharp->second = culprits_.by_difference(compared.late, compared.waiter, compared.waited);
        }
        if (sharp->second) return sharp->second;

        const Key key{activity.witness, activity.track, activity.site};
        const auto [broad, is_unknown] = by_run_.try_emplace({key, is_brief});
        std::optional<FunctionId>& found = broad->second;
        for (const SiteId after : {activity.site, LateActivity::anywhere})
            if (is_unknown && !found)
                found = culprits_.by_difference(samples_after(activity.track, after),
                                                samples_after(activity.witness, after), waited_[key]);
        if (is_unknown && !found && !is_brief)
            found = culprits_.by_difference(samples_after(activity.track, activity.site), {}, waited_[key]);
        return found;
    }

    // A sample stalls its thread for some microseconds, and so is found wherever a wait of that length is.
    static bool is_mostly_brief(const SiteTally& site) {
        double all = 0;
        double brief = 0;
        for (const Bucket& bucket : site.buckets) {
            all += bucket.wait;
            const bool is_short =
                bucket.key != 0 && bucket.time < min_compared_wait * static_cast<double>(bucket.calls);
            brief += is_short ? bucket.wait : 0;
        }
        return 2 * brief > all;
    }

    void name_cause(Wait& wait, const LateActivity& activity) {
        wait.cause = tracks_[activity.track].process;
        wait.next_site = activity.next_site;
        wait.function = activity.in_call ? run_.code.site_functions[activity.site] : find_function(activity);
        wait.is_sampled = wait.function.has_value();
        if (!wait.function && activity.next_site != 0) wait.function = run_.code.caller_of(activity.next_site).function;
    }

    using Key = std::tuple<TrackId, TrackId, SiteId>;  // the waiter, the late thread, and a site

    const Run& run_;
    const Tracks& tracks_;
    const SliceSum& sum_;
    const Profile& profile_;
    const Culprits& culprits_;
    Waiting& result_;
    std::map<Key, double> waited_;
    std::map<Key, std::optional<FunctionId>> by_waits_;
    std::map<std::pair<Key, bool>, std::optional<FunctionId>> by_run_;
    std::vector<std::map<SiteId, PathWeights>> after_;
    std::set<TrackId> chosen_;
    std::map<std::pair<TrackId, SiteId>, TrackId> chief_witnesses_;
};

}  // namespace

const char* name_of(WaitKind kind) {
    constexpr std::array names = {"unknown",     "late_sender", "late_receiver", "collective", "late_target",
                                  "late_origin", "no_progress", "lock",          "finalize"};
    return names.at(static_cast<size_t>(kind));
}

Waiting waiting_of(Partition& partition, Alignment clocks, const Overview& overview,
                   const WaitForGraph& wait_for_graph) {
    const Run& run = partition.run;
    const Profile& profile = partition.profile;
    Waiting result{.clocks = std::move(clocks),
                   .interval_ends = choose_intervals(overview),
                   .events = partition.plan.events,
                   .unread_events = partition.plan.unread_events};
    if (!run.has_mpi) return result;
    const std::vector<Shift>& shifts = result.clocks.shifts;
    const bool reads_spans = !result.is_partial() || has_few_spans(run);
    result.file_calls = split_file_calls(run, shifts, reads_spans);
    const Culprits culprits(run.code, profile);
    partition.begin_replay(shifts, result.interval_ends);
    std::span<const RankTime> later(overview.ranks);
    std::span<const FileSplit> later_file_calls(result.file_calls);
    for (size_t number = 0; number < run.worlds.size(); number++) {
        const model::World& world = run.worlds[number];
        const Tracks tracks(world, shifts);
        const std::span ranks = later.first(world.size - world.missing_ranks());
        later = later.subspan(ranks.size());
        const auto is_own = [&](const FileSplit& split) { return split.process->world == static_cast<int>(number); };
        const std::span file_calls(later_file_calls.begin(), std::ranges::find_if_not(later_file_calls, is_own));
        later_file_calls = later_file_calls.subspan(file_calls.size());

        SliceSum sum = partition.replay(number, tracks);
        result.losses += sum.losses;
        if (result.is_unread()) {
            result.worlds.push_back({course_of(tracks, ranks).span.length()});
            continue;
        }
        const std::vector<SiteEstimate> estimates =
            estimate(run, tracks, sum.tallies, profile, wait_for_graph, file_calls, result.losses);
        WorldAnalysis analysis(run, tracks, sum, profile, culprits, result);
        analysis.add_waits(estimates);
        analysis.add_replay(ranks, estimates);
        for (TrackId track = 0; track < tracks.size(); track++)
            result.logged[{tracks[track].process, tracks[track].thread}] = std::move(sum.tallies[track].intervals);
    }
    if (result.is_partial()) result.losses[schema::Loss::unsplit_calls] = 0;
    if (!result.is_partial()) blame_gpus(run.code, result.waits);
    move_waits_to_causes(result.critical_path, run.code, result.waits);
    return result;
}

}  // namespace parscope::analysis
