#include "analysis/threads/idleness.hpp"

#include <cmath>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "analysis/mpi/waiting/culprit.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/blocking.hpp"

namespace parscope::analysis {
namespace {

// Path 0 is the time after a worker has ended.
struct IdleSpell {
    Range range;
    PathId path = 0;
    double share = 1;  // in which no other thread of the process was busy
};

struct Member {
    const RankTime* rank = nullptr;
    bool is_parent = false;
    std::vector<IdleSpell> spells;  // in order
};

// The integral of a step function.
class Integral {
public:
    void step(Nanoseconds time, double rate) { steps_.push_back({time, until(time), rate}); }
    double over(Range range) const { return range.length() == 0 ? 0 : until(range.to) - until(range.from); }

private:
    struct Step {
        Nanoseconds time;
        double sum;
        double rate;
    };

    double until(Nanoseconds time) const {
        const auto next = std::ranges::upper_bound(steps_, time, {}, &Step::time);
        if (next == steps_.begin()) return 0;
        return next[-1].sum + next[-1].rate * seconds(time - next[-1].time);
    }

    std::vector<Step> steps_;
};

// For the workers as causes, or for the parent.
struct Timeline {
    Integral at_work;  // 1 while any of them is
    Integral blame;    // of each that is: how many wait, over how many are at work
};

Range range_of(const Sample& sample) { return {sample.time - Nanoseconds(sample.weight), sample.time}; }

// Of a rank's children, such as those that load its data, in order.
std::vector<Sample> childrens_samples(const Analysis& analysis, const std::vector<const Process*>& children) {
    std::vector<Sample> samples;
    for (const Process* child : children)
        for (const Sample& sample : analysis.profile().of(*child, 0)) samples.push_back(sample);
    std::ranges::sort(samples, {}, &Sample::time);
    return samples;
}

// A worker that sleeps, or waits for its own threads or children, is taken to be at its work. A parent that sleeps
// is only looking at its workers now and then.
std::vector<IdleSpell> spells_of(const Analysis& analysis, const Member& member, const std::vector<Sample>& childrens) {
    const Process& process = *member.rank->process;
    const Profile& profile = analysis.profile();
    std::map<PathId, double> shares;
    for (const BlockingCall& call : process.metrics<schema::BlockingCall>()) {
        const Nanoseconds time = blocked_time(process, call);
        const bool is_wait = call.kind != "file" && call.kind != "gil" &&
                             (member.is_parent || (call.kind != "sleep" && call.kind != "child"));
        if (call.thread == member.rank->thread && is_wait && 2 * call.covered < time)
            shares[profile.path_of(call)] = 1 - seconds(call.covered) / seconds(time);
    }
    std::vector<IdleSpell> spells;
    Nanoseconds last = member.rank->span.from;
    // The times of brief calls are guesses, and may fall inside a long one.
    std::vector<Sample> samples = profile.off_cpu(process, member.rank->thread);
    std::ranges::stable_sort(samples, {}, [](const Sample& sample) { return range_of(sample).from; });
    for (const Sample& sample : samples) {
        const Range range = range_of(sample).within({last, member.rank->span.to});
        const auto share = shares.find(sample.path);
        if (share == shares.end() || range.length() == 0) continue;
        last = range.to;
        Nanoseconds of_children = 0;
        for (auto each = std::ranges::lower_bound(childrens, range.from, {}, &Sample::time);
             each != childrens.end() && each->time < range.to; ++each)
            of_children += each->weight;
        if (2 * of_children < range.length()) spells.push_back({range, sample.path, share->second});
    }
    return spells;
}

// Of very many ranks, those whose samples are kept stand for all.
std::vector<Member> members_of(const Analysis& analysis, const WorkerGroup& group) {
    std::map<const Process*, std::vector<const Process*>> children;
    for (const Process& process : analysis.run.processes)
        if (group.is_launched && process.rank && !process.is_rank)
            children[analysis.run.worlds[process.world.value_or(0)].ranks[*process.rank]].push_back(&process);
    std::vector<Member> members;
    const auto add = [&](size_t place, bool is_parent) {
        const RankTime& rank = analysis.overview.ranks[place];
        if (!analysis.profile().keeps(*rank.process)) return false;
        Member& member = members.emplace_back(Member{&rank, is_parent});
        member.spells = spells_of(analysis, member, childrens_samples(analysis, children[rank.process]));
        return true;
    };
    for (const std::vector<size_t>& slot : group.slots) {
        for (const size_t place : slot) {
            const Range rest = Range{analysis.overview.ranks[place].span.to}.within(group.span);
            const bool has_ended = analysis.overview.ranks[place].process->facts.ended_ns <= rest.from;
            if (add(place, false) && place == slot.back() && has_ended) members.back().spells.push_back({rest});
        }
    }
    if (group.parent) add(*group.parent, true);
    return members;
}

std::pair<Timeline, Timeline> timelines_of(const std::vector<Member>& members) {
    struct Change {
        Nanoseconds time;
        bool is_parent;
        int at_work;
        double waiting;
    };
    std::vector<Change> changes;
    for (const Member& member : members) {
        const auto add = [&](Range range, int at_work, double waiting) {
            if (range.length() == 0) return;
            changes.push_back({range.from, member.is_parent, at_work, waiting});
            changes.push_back({range.to, member.is_parent, -at_work, -waiting});
        };
        add(member.rank->span, 1, 0);
        for (const IdleSpell& spell : member.spells)
            add(spell.range, spell.path == 0 ? 0 : -1, member.is_parent ? 0 : spell.share);
    }
    std::ranges::sort(changes, {}, &Change::time);
    Timeline of_workers;
    Timeline of_parent;
    int workers = 0;
    int parents = 0;
    double waiting = 0;
    for (const Change& change : changes) {
        (change.is_parent ? parents : workers) += change.at_work;
        waiting += change.waiting;
        const bool is_parents = workers <= 0 && parents > 0;
        of_workers.at_work.step(change.time, workers > 0 ? 1 : 0);
        of_workers.blame.step(change.time, workers > 0 ? waiting / workers : 0);
        of_parent.at_work.step(change.time, is_parents ? 1 : 0);
        of_parent.blame.step(change.time, is_parents ? waiting : 0);
    }
    return {std::move(of_workers), std::move(of_parent)};
}

using PathBlame = std::map<PathId, double>;

// Its samples, each weighed by the waiting that it caused.
PathBlame blame_of(const Profile& profile, const Member& member, const Timeline& timeline) {
    std::set<PathId> idle;
    for (const IdleSpell& spell : member.spells) idle.insert(spell.path);
    PathBlame paths;
    for (const auto& [number, thread] : member.rank->process->threads) {
        for (const Sample& sample : profile.wall(*member.rank->process, number)) {
            // The other threads' blocking holds up nobody, and the leading one's does only if those are not busy.
            if (sample.is_off_cpu && (number != member.rank->thread || idle.contains(sample.path))) continue;
            if (const double blame = timeline.blame.over(range_of(sample)); blame > 0) paths[sample.path] += blame;
        }
    }
    return paths;
}

PathId heaviest_path(const PathBlame& paths) { return paths.empty() ? 0 : key_of_most(paths); }

Holdup holdup_of(const Analysis& analysis, const Culprits& culprits, const std::vector<const Member*>& members,
                 const PathBlame& paths) {
    PathWeights weights;
    double all = 0;
    for (const auto& [path, blame] : paths) {
        weights.push_back({path, blame});
        all += blame;
    }
    Holdup holdup{culprits.by_difference(weights, {}, all)};
    const PathId heaviest = heaviest_path(paths);
    for (const Member* member : members)
        for (const BlockingCall& call : member->rank->process->metrics<schema::BlockingCall>())
            if (heaviest != 0 && call.kind != "file" && analysis.profile().path_of(call) == heaviest &&
                2 * paths.at(heaviest) > all && 2 * call.covered < call.time)
                holdup.verb = call.kind == "sleep" ? "slept in" : "waited in";
    return holdup;
}

// Of the user's scripts, or with a name in the program's own file.
bool is_programs_own(const model::Code& code, FunctionId function) {
    if (code.is_python(function)) return is_users_python(code, function);
    return !is_system_function(code, function) && !is_nameless(code, function) &&
           code.module_name(code.functions[function].binary).find(".so") == std::string::npos;
}

// What the program called, rather than how that blocks. The callers that it has in common with the cause say nothing.
WaitPlace place_of_wait(const Analysis& analysis, PathId path, const std::vector<FunctionId>& of_cause) {
    const model::Code& code = analysis.run.code;
    const Profile& profile = analysis.profile();
    if (path == 0) return {};
    std::vector<model::Place> places;
    for (PathId step = path; step != 0; step = profile.paths[step].parent) places.push_back(profile.paths[step].place);
    std::ranges::reverse(places);
    const size_t shared =
        std::max<size_t>(std::ranges::mismatch(places, of_cause, {}, &model::Place::function).in1 - places.begin(),
                         frames_starting_worker(code, profile.functions_on(path)));
    size_t first = shared;
    for (size_t i = shared; i < places.size(); i++)
        if (is_programs_own(code, places[i].function)) first = i + 1;
    const model::Place caller =
        first > 0 && is_programs_own(code, places[first - 1].function) ? places[first - 1] : model::Place();
    for (size_t i = first; i < places.size(); i++)
        if (code.is_python(places[i].function) ||
            (!is_system_function(code, places[i].function) && !is_nameless(code, places[i].function)))
            return {places[i].function, caller};
    return {first > shared && caller.function != 0 ? caller.function : places.back().function, caller};
}

Idleness idleness_for(const Analysis& analysis, const Culprits& culprits, const std::vector<Member>& members,
                      const Timeline& timeline, bool is_parents) {
    Idleness idleness;
    PathBlame all;
    std::vector<const Member*> causes;
    for (const Member& member : members) {
        if (member.is_parent != is_parents) continue;
        double caused = timeline.blame.over(member.rank->span);
        for (const IdleSpell& spell : member.spells) caused -= spell.path == 0 ? 0 : timeline.blame.over(spell.range);
        if (caused < 1e-6) continue;
        const PathBlame paths = blame_of(analysis.profile(), member, timeline);
        for (const auto& [path, blame] : paths) all[path] += blame;
        causes.push_back(&member);
        idleness.causes[member.rank] = caused;
        idleness.holdups[member.rank] = holdup_of(analysis, culprits, {&member}, paths);
    }
    idleness.holdup = holdup_of(analysis, culprits, causes, all);
    const std::vector<FunctionId> of_cause = analysis.profile().functions_on(heaviest_path(all));
    for (const Member& member : members) {
        PathBlame waited;
        for (const IdleSpell& spell : member.is_parent ? std::span<const IdleSpell>() : member.spells)
            waited[spell.path] += spell.share * timeline.at_work.over(spell.range);
        for (const auto& [path, time] : waited)
            if (time > 0) idleness.waiters[member.rank][place_of_wait(analysis, path, of_cause)] += time;
    }
    return idleness;
}

}  // namespace

GroupIdleness idleness_of(const Analysis& analysis, const WorkerGroup& group) {
    const std::vector<Member> members = members_of(analysis, group);
    const auto [of_workers, of_parent] = timelines_of(members);
    const Culprits culprits(analysis.run.code, analysis.profile());
    return {idleness_for(analysis, culprits, members, of_workers, false),
            idleness_for(analysis, culprits, members, of_parent, true)};
}

}  // namespace parscope::analysis
