// Narrows the series of a process or a node.
#include <array>
#include <cmath>

#include "analysis/regions/times.hpp"
#include "analysis/selection/narrowing.hpp"
#include "analysis/selection/periods.hpp"
#include "schema/blocking.hpp"
#include "schema/io.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

using model::EditedMetric;
using model::Series;

// What some spans add up to: all of them, and their parts in the periods.
struct SpanSums {
    enum Measure : uint8_t { count, time, value };

    std::array<double, 3> all{};
    std::array<double, 3> selected{};

    void add(const format::Span& span, const model::Periods& periods) {
        const std::array<double, 3> whole{1, static_cast<double>(span.end - span.start),
                                          static_cast<double>(span.value)};
        const double begins = periods.has(span.start) ? 1 : 0;
        const std::array part{begins, static_cast<double>(periods.time_in({span.start, span.end})),
                              begins * whole[value]};
        *this += {whole, part};
    }

    void operator+=(const SpanSums& more) {
        for (size_t i = 0; i < all.size(); i++) {
            all[i] += more.all[i];
            selected[i] += more.selected[i];
        }
    }
};

// A metric that is a sum over its series' spans, of the kinds that `spans` names. Any other metric keeps the same share
// as the last of these before it: `small_reads` as `reads`, and `covered` as `time`.
struct SummedMetric {
    std::string_view name;
    SpanSums::Measure measure;
    std::string_view spans;
};
constexpr std::string_view own_calls = "call region device blocked collective independent mark";
constexpr std::string_view other_file_calls = "open close seek metadata";
constexpr SummedMetric summed_metrics[] = {
    {"calls", SpanSums::count, own_calls},   {"count", SpanSums::count, own_calls},
    {"time", SpanSums::time, own_calls},     {"logged", SpanSums::time, own_calls},
    {"flops", SpanSums::value, "call"},      {"joins", SpanSums::count, "busy"},
    {"busy", SpanSums::time, "busy"},        {"reads", SpanSums::count, "read"},
    {"reading", SpanSums::time, "read"},     {"read_bytes", SpanSums::value, "read"},
    {"writes", SpanSums::count, "write"},    {"writing", SpanSums::time, "write"},
    {"opens", SpanSums::count, "open"},      {"written_bytes", SpanSums::value, "write"},
    {"seeks", SpanSums::count, "seek"},      {"syncs", SpanSums::count, "sync"},
    {"syncing", SpanSums::time, "sync"},     {"metadata", SpanSums::time, other_file_calls},
    {"lookups", SpanSums::count, "metadata"}};

// The spans of one process that ended in what was loaded, which are those that its series have counted.
struct SpanLog {
    SpanLog(const Process* process, const Cut& cut) {
        if (process == nullptr) return;
        for (const auto& numbered : process->threads) {
            const uint32_t thread = numbered.first;
            model::for_each_span(
                *process, numbered.second, cut.loaded, [&](const Series& series, const format::Span& span) {
                    if (span.end > cut.loaded.to || series.is<schema::Region>()) return;
                    of_series[&series][series.name_of_span(span.kind)].add(span, cut.periods);
                    const auto* call = series.as<schema::BlockingCall>();
                    if (series.is<schema::File>() && span.value != 0)
                        used.try_emplace(&series, model::no_range).first->second.widen({span.start, span.end});
                    if (series.is<schema::File>()) in_files[thread].push_back({span.start, span.end});
                    if (call != nullptr && call->kind != "file") blocked.push_back({span.start, span.end});
                });
        }
        std::ranges::sort(blocked, {}, &Range::to);
    }

    std::map<const Series*, std::map<std::string, SpanSums>> of_series;
    std::map<const Series*, Range> used;              // from a file's first transfer to its last
    std::map<uint32_t, std::vector<Range>> in_files;  // by thread; these two in the order of their ends
    std::vector<Range> blocked;
};

class SeriesEdit {
public:
    SeriesEdit(const Series& series, const Process* process, SpanLog& log, const Cut& cut)
        : series_(series), log_(log), cut_(cut), spans_(log.of_series[&series]) {
        if (process != nullptr) with_mpi_ = time_with_mpi(*process);
        const auto* off_cpu = series.as<schema::OffCpu>();
        if (off_cpu != nullptr && off_cpu->is_with_mpi) counted_ = with_mpi_;
        count_share_ = time_share_ = by_time_ = cut.share_of(counted_);
    }

    std::optional<double> operator()(const EditedMetric& metric, double value) {
        if (metric.kind == schema::FigureKind::moment) return moment(metric, value);
        if (metric.of == EditedMetric::Of::before) return value;
        if (sampled_share) return value * *sampled_share;
        if (metric.of == EditedMetric::Of::change) {
            value = change(metric, value);
            changes_[metric.name] += value;
            return value;
        }
        return changes_.contains(metric.name) ? changes_[metric.name] : total(metric, value);
    }

    bool is_estimated = false;
    std::optional<double> sampled_share;  // of all its sums, where stacks say more than times do

private:
    // Readers take an open call's time from its start to an end of the range, so that is moved to give what is
    // selected.
    std::optional<double> moment(const EditedMetric& metric, double value) const {
        if (metric.name.find("since") == std::string_view::npos) return value;
        const Nanoseconds since(value);
        const Nanoseconds end = std::min(cut_.loaded.to, cut_.around.to);
        if (metric.of == EditedMetric::Of::range && cut_.periods.touches(Range{since, end}) && since < end)
            return static_cast<double>(end - cut_.periods.time_in({since, end}));
        // A call from before the range is in the sums only if it has ended, and the log has taken care of its own.
        if (metric.of != EditedMetric::Of::before || !spans_.empty() || !changes_.empty() || !has_time_)
            return std::nullopt;
        return static_cast<double>(cut_.around.from) -
               by_time_ * static_cast<double>(Range{since, cut_.loaded.from}.length());
    }

    double change(const EditedMetric& metric, double value) const {
        const Range between =
            Range{metric.from, metric.to}.within(metric.name == "own_with_mpi" ? with_mpi_ : counted_);
        const bool is_blocking = series_.is<schema::OffCpu>() && (metric.name == "blocked" || metric.name == "covered");
        if (!is_blocking && !series_.is<schema::FileTime>()) return value * cut_.share_of(between);
        const std::vector<Range>& calls = is_blocking ? log_.blocked : log_.in_files[series_.thread.value_or(0)];
        SpanSums sums;
        for (auto call = std::ranges::upper_bound(calls, between.from, {}, &Range::to);
             call != calls.end() && call->to <= between.to; ++call)
            sums.add({.start = call->from, .end = call->to}, cut_.periods);
        return narrowed(value, sums, SpanSums::time, cut_.share_of(between));
    }

    double total(const EditedMetric& metric, double value) {
        const bool is_time = metric.kind == schema::FigureKind::duration;
        has_time_ |= is_time && value > 0;
        double& share = is_time ? time_share_ : count_share_;
        const auto* summed = std::ranges::find(summed_metrics, metric.name, &SummedMetric::name);
        const auto is_summed = [&](const std::string& kind) {
            return summed->spans.find(kind) != std::string_view::npos;
        };
        if (summed == std::end(summed_metrics) || std::ranges::none_of(series_.stored_type->labels, is_summed))
            return value * share;
        SpanSums sums;
        for (const auto& [kind, own] : spans_)
            if (is_summed(kind)) sums += own;
        const bool is_logged = cut_.has_all_spans && series_.is<schema::File>() && sums.all[SpanSums::count] > 0;
        if (summed->measure == SpanSums::count)
            is_estimated |= !is_logged && value > sums.all[SpanSums::count] && by_time_ > 0;
        const double kept =
            is_logged ? sums.selected[summed->measure] : narrowed(value, sums, summed->measure, by_time_);
        if (summed->measure != SpanSums::value) share = value > 0 ? kept / value : 0;
        return kept;
    }

    static double narrowed(double value, const SpanSums& sums, SpanSums::Measure measure, double unlogged_share) {
        const double logged = sums.all[measure];
        if (value >= logged) return sums.selected[measure] + (value - logged) * unlogged_share;
        return logged > 0 ? value * sums.selected[measure] / logged : 0;
    }

    const Series& series_;
    SpanLog& log_;
    const Cut& cut_;
    const std::map<std::string, SpanSums>& spans_;
    Range with_mpi_;
    Range counted_;  // when the series was
    double by_time_ = 0;
    double count_share_ = 0;
    double time_share_ = 0;
    bool has_time_ = false;
    std::map<std::string_view, double> changes_;
};

// A function's periods are too coarse for brief calls. Blocking calls have their stacks, and so has a sample of the
// file calls, which stands for those of all files that were used meanwhile.
class SampledShares {
public:
    SampledShares(const Process& process, const Cut& cut, const std::set<const Series*>& blocking)
        : blocking_(blocking), around_(cut.periods.around()), loaded_(cut.loaded) {
        Nanoseconds all = 0;
        Nanoseconds own = 0;
        for (const auto& call : process.metrics<schema::BlockingCall>()) {
            if (call.kind != "file" || call.first > around_.to || call.last < around_.from) continue;
            all += call.time;
            own += blocking.contains(&call) ? call.time : Nanoseconds(0);
        }
        if (all > 0) of_files_ = seconds(own) / seconds(all);
    }

    std::optional<double> of(const Series& series, const SpanLog& log) const {
        if (series.is<schema::BlockingCall>()) return blocking_.contains(&series) ? 1 : 0;
        if (!of_files_ || !series.is<schema::File, schema::FileTime>()) return std::nullopt;
        const auto used = log.used.find(&series);
        const Range time = used != log.used.end() ? used->second : loaded_;
        return *of_files_ * seconds(time.within(around_).length()) / std::max(seconds(time.length()), 1e-9);
    }

private:
    const std::set<const Series*>& blocking_;
    Range around_;
    Range loaded_;
    std::optional<double> of_files_;
};

// For one whose calls were mostly not even timed.
void scale_region(RegionRow& region, double share, const Cut& cut) {
    const auto edit = [&](const EditedMetric& metric, double value) -> std::optional<double> {
        if (metric.kind != schema::FigureKind::moment) return value * share;
        return metric.name == "first" ? std::optional(value) : std::nullopt;
    };
    region.record_type->edit(region, edit, cut.around.from, cut.around.to);
    if (share > 0) cut.selection.estimated.insert(schema::Probe::regions);
}

// `unlogged_share` is the selected share of the calls that the log lacks.
void recount_region(RegionRow& region, const RegionTime& old, const std::vector<Range>& calls, double unlogged_share,
                    const std::vector<model::RunningTotal>& in_mpi, const Cut& cut) {
    const int64_t counted = region.calls - region.nested;
    const int64_t logged_calls = std::ranges::count_if(calls, [&](Range call) { return call.from >= cut.loaded.from; });
    int64_t unlogged = std::max<int64_t>(counted - logged_calls, 0);
    if (cut.has_all_spans && !region.is_thinned && !calls.empty()) unlogged = 0;
    int64_t begun = std::llround(static_cast<double>(unlogged) * unlogged_share);
    Range lengths = model::no_range;
    bool are_whole = unlogged == 0;
    for (const Range& call : calls) {
        const Nanoseconds time = cut.periods.time_in(call);
        begun += cut.periods.has(call.from) ? 1 : 0;
        if (time > 0) lengths.widen({time, time});
        are_whole &= time == 0 || time == call.length();
    }
    const model::Periods logged(calls);
    const double old_total = old.total.value_or(0);
    const double lacking =
        unlogged > 0 ? std::max(old_total - static_cast<double>(logged.time_in(cut.loaded)), 0.0) : 0;
    region.time = Nanoseconds(lacking * unlogged_share);
    region.mpi = Nanoseconds(old_total > 0 ? old.mpi.value_or(0) * lacking * unlogged_share / old_total : 0);
    for (const Range& call : logged.all()) {
        region.time += cut.periods.time_in(call);
        region.mpi += last_total(in_mpi, call.to) - last_total(in_mpi, call.from);
    }
    // The log may have the calls inside itself too.
    const double share =
        static_cast<double>(begun) / static_cast<double>(std::max<int64_t>({counted, logged_calls, 1}));
    region.calls = region.nested == 0 ? begun : std::llround(static_cast<double>(region.calls) * share);
    region.nested = std::llround(static_cast<double>(region.nested) * share);
    if (region.flops) *region.flops *= share;
    if (region.flops_time) region.flops_time = Nanoseconds(static_cast<double>(*region.flops_time) * share);
    region.timed = begun;
    region.self = region.time;
    region.since = region.self_since = std::nullopt;
    std::tie(region.least, region.greatest) = std::tie(lengths.from, lengths.to);
    // Its shortest and longest call are shown only if no other came before.
    region.earlier = std::make_unique<model::Metrics<schema::Region>>();
    region.earlier->timed = are_whole && lengths.to > 0 ? 0 : 1;
    if (unlogged > 0 && unlogged_share > 0) cut.selection.estimated.insert(schema::Probe::regions);
}

}  // namespace

void narrow_regions(Process& process, const Hierarchy& hierarchy, const Cut& cut, const MpiHistories& in_mpi,
                    const std::set<const Series*>& selected) {
    static const std::vector<model::RunningTotal> none;
    auto calls = logged_regions(process);
    const auto editable = [&](const Series& series) -> RegionRow& {
        return static_cast<RegionRow&>(*process.series[series.series_number - 1]);
    };
    std::set<std::optional<uint32_t>> selecting_threads;
    for (const RegionRow& region : process.metrics<schema::Region>())
        if (selected.contains(&region)) selecting_threads.insert(region.thread);
    std::map<const Series*, double> shares;  // of each one's time
    std::set<const Series*> inside;
    for (const RegionTime& old : region_times(process, hierarchy)) {
        RegionRow& region = editable(*old.region);
        const RegionRow* outer = region.parent_as<schema::Region>();
        if (selected.contains(outer) || inside.contains(outer)) inside.insert(&region);
        // Calls that the log lacks are spread over the region around them, but none lies in a region beside them.
        const bool is_outside = selecting_threads.contains(region.thread) && !inside.contains(&region);
        const double share = is_outside ? 0 : outer != nullptr ? shares[outer] : cut.share_of({});
        const auto history = region.thread ? in_mpi.find(*region.thread) : in_mpi.end();
        if (region.is_thinned && !selected.contains(&region) && !region.since) {
            scale_region(region, shares[&region] = share, cut);
        } else {
            recount_region(region, old, calls[&region], share, history != in_mpi.end() ? history->second : none, cut);
            region.is_thinned = false;
            shares[&region] = old.total > 0 ? static_cast<double>(region.time) / *old.total : 0;
        }
        if (outer != nullptr) editable(*outer).self = Range{region.time, outer->self}.length();
    }
}

void narrow_series(model::MetricStore& store, const Process* process, const Cut& cut,
                   const std::set<const Series*>& blocking) {
    SpanLog log(process, cut);
    std::optional<SampledShares> sampled;
    if (process != nullptr && !cut.periods.site_shares.empty()) sampled.emplace(*process, cut, blocking);
    for (const std::unique_ptr<Series>& series : store.series) {
        if (series->record_type == nullptr || series->is<schema::Region>()) continue;
        SeriesEdit edit(*series, process, log, cut);
        if (sampled) edit.sampled_share = sampled->of(*series, log);
        series->record_type->edit(*series, std::ref(edit), cut.around.from, cut.around.to);
        if (edit.is_estimated && series->is<schema::File>()) cut.selection.estimated.insert(schema::Probe::io);
    }
}

}  // namespace parscope::analysis
