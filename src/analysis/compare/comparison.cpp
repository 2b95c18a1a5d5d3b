#include "analysis/compare/comparison.hpp"

#include <cmath>

#include "error/error.hpp"

namespace parscope::compare {
namespace {

Number quotient(double part, double whole) { return whole > 0 ? Number(part / whole) : std::nullopt; }

template <class Map>
std::set<Key> keys_of(const Map& one, const Map& other) {
    std::set<Key> keys;
    for (const Map* map : {&one, &other})
        for (const auto& entry : *map) keys.insert(entry.first);
    return keys;
}

// `like` shows which metrics such an item has.
std::optional<Item> item_in(const Measures& run, const Key& key, const Measures& like) {
    if (const auto found = run.items.find(key); found != run.items.end()) return found->second;
    if (!run.kinds.contains(key.first)) return std::nullopt;
    const Item& other = like.items.at(key);
    const auto zero_like = [](const Number& number) { return number ? Number(0) : std::nullopt; };
    return Item{0, zero_like(other.max_time), zero_like(other.calls), zero_like(other.bytes)};
}

std::optional<std::string> setting_in(const Measures& run, const Key& key) {
    const auto found = run.settings.find(key);
    return found == run.settings.end() ? std::nullopt : std::optional(found->second);
}

double outside_mpi(const Measures& run) {
    return run.part_times[TimeKind::compute].value_or(0) + run.part_times[TimeKind::io].value_or(0) +
           run.part_times[TimeKind::gpu_wait].value_or(0);
}

// A function's samples are summed over a rank's threads, so the same work would seem to grow with them.
void share_among_threads(Measures& run) {
    const double threads = run.threads_a_rank();
    for (auto& [key, item] : run.items) {
        if (key.first != "function") continue;
        item.time /= threads;
        item.variance /= threads * threads;
        if (item.max_time) *item.max_time /= threads;
    }
}

bool is_numerical_library(const std::string& name) {
    return std::ranges::any_of(std::array{"blas", "lapack", "mkl", "blis", "libsci", "armpl", "essl", "fftw", "atlas"},
                               [&](const char* part) { return name.find(part) != std::string::npos; });
}

enum class Weight { command, build, environment, job, busy_library, slight };

Weight weight_of(const Key& key, bool is_idle) {
    const auto& [source, name] = key;
    if (source == "library")
        return is_numerical_library(name) ? Weight::build : is_idle ? Weight::slight : Weight::busy_library;
    if (name == "command") return Weight::command;
    if (source == "compiler" || source == "mpi") return Weight::build;
    if (source == "job" || source == "machine" || source == "build") return Weight::job;
    const bool is_slight = source == "limit" || source == "scheduler" || source == "system" || source == "tool";
    return is_slight ? Weight::slight : Weight::environment;
}

}  // namespace

double Change::uncertainty() const {
    return before && after ? std::sqrt(after->variance + before->variance * ideal_ratio * ideal_ratio) : 0;
}

Comparison::Comparison(std::vector<Measures> runs, bool is_weak)
    : runs_(std::move(runs)),
      last_(runs_.size() - 1),
      is_weak_(is_weak),
      has_spans_(std::ranges::all_of(runs_, [](const Measures& run) { return run.span.has_value(); })) {
    std::ranges::stable_sort(runs_, {}, &Measures::cores);
    if (const auto finished = std::ranges::count_if(runs_, &Measures::has_finished); finished >= 2) {
        std::ranges::stable_sort(runs_, std::greater(), &Measures::has_finished);
        last_ = finished - 1;
    }
    if (std::ranges::any_of(runs_,
                            [&](const Measures& run) { return run.threads_a_rank() != first().threads_a_rank(); }))
        for (Measures& run : runs_) share_among_threads(run);
    // A run that did not measure these has them in its computation, and so must the others.
    for (const size_t kind : {TimeKind::blocked, TimeKind::queued, TimeKind::gpu_wait}) {
        if (std::ranges::all_of(runs_, [&](const Measures& run) { return run.part_times[kind].has_value(); })) continue;
        for (Measures& run : runs_)
            if (Number& compute = run.part_times[TimeKind::compute])
                *compute += std::exchange(run.part_times[kind], {}).value_or(0);
    }
    const auto profile = std::ranges::find(runs_, false, &Measures::has_wall);
    if (profile != runs_.end() && std::ranges::any_of(runs_, &Measures::has_wall))
        throw Error(profile->name + " has no wall time, and can only be compared with other such profiles",
                    "See their tables `functions`.");
}

double Comparison::ideal_ratio(const Measures& run) const { return is_weak_ ? 1 : 1 / ideal_speed_up(run); }

Number Comparison::speed_up(const Measures& run) const {
    const Number efficiency = scaling_efficiency(run);
    return efficiency ? Number(*efficiency * ideal_speed_up(run)) : std::nullopt;
}

Number Comparison::scaling_efficiency(const Measures& run) const {
    return can_time(run) ? quotient(time(first()) * ideal_ratio(run), time(run)) : std::nullopt;
}

Number Comparison::computation_scaling(const Measures& run) const {
    return can_time(run) && first().part_times[TimeKind::compute]
               ? quotient(outside_mpi(first()) * ideal_ratio(run), outside_mpi(run))
               : std::nullopt;
}

Number Comparison::lost_in(size_t kind) const {
    const Number& before = first().part_times[kind];
    const Number& after = last().part_times[kind];
    return before && after && can_time(last()) ? Number(*after - *before * ideal_ratio(last())) : std::nullopt;
}

std::vector<Change> Comparison::changes(const Measures& run) const {
    std::vector<Change> all;
    for (const Key& key : keys_of(first().items, run.items))
        all.push_back({key, item_in(first(), key, run), item_in(run, key, first()), ideal_ratio(run)});
    const auto is_inside = [](const std::optional<Item>& item) { return !item || item->is_in_mpi_span; };
    if (has_spans_)
        std::erase_if(all, [&](const Change& change) { return !is_inside(change.before) || !is_inside(change.after); });
    std::ranges::stable_sort(all, std::greater(), [&](const Change& change) {
        const double lost = change.lost().value_or(0);
        return is_scaling() ? lost : std::abs(lost);
    });
    return all;
}

std::vector<Change> Comparison::notable_changes(const Measures& run) const {
    constexpr double min_share = 0.01;
    constexpr double deviations = 3;
    if (!can_time(run)) return {};
    const double min_size = min_share * std::max(time(run), time(first()) * ideal_ratio(run));
    std::vector<Change> all = changes(run);
    std::erase_if(all, [&](const Change& change) {
        const double size = is_scaling() ? change.lost().value_or(0) : std::abs(change.lost().value_or(0));
        return size <= min_size || size < deviations * change.uncertainty();
    });
    return all;
}

std::vector<Setting> Comparison::changed_settings(const Measures& run) const {
    // A run that holds no settings, such as an imported one, differs in none of them.
    const auto has_any = [](const Measures& measures) {
        return std::ranges::any_of(measures.settings, [](const auto& entry) { return entry.first.first == "limit"; });
    };
    const bool have_both = has_any(first()) && has_any(run);
    const auto weight = [&](const Key& key) {
        const auto is_idle = [&](const Measures& in) {
            return in.idle_libraries.contains(key) || !in.settings.contains(key);
        };
        return weight_of(key, is_idle(first()) && is_idle(run));
    };
    std::vector<Setting> all;
    for (const Key& key : keys_of(first().settings, run.settings)) {
        Setting setting{key, setting_in(first(), key), setting_in(run, key), weight(key) != Weight::slight};
        const bool is_in_both = setting.before && setting.after;
        // The reference BLAS and a tuned one may both be libblas.so.3.
        if (is_in_both && key.first == "library" && first().folders.at(key) != run.folders.at(key)) {
            *setting.before += " in " + first().folders.at(key);
            *setting.after += " in " + run.folders.at(key);
        }
        // MPI loads many plug-ins for a moment, of which a run may see only some.
        const bool may_be_absent = have_both && key.first != "build" && (key.first != "library" || setting.matters);
        if (setting.before != setting.after && (may_be_absent || is_in_both)) all.push_back(std::move(setting));
    }
    std::ranges::stable_sort(all, {}, [&](const Setting& setting) { return weight(setting.key); });
    return all;
}

}  // namespace parscope::compare
