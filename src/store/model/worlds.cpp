#include "store/model/worlds.hpp"

#include <set>

namespace parscope::model {
namespace {

constexpr int max_ranks = 1 << 24;

// 0 without MPI, where it is not known.
int world_size_of(const Process& process) { return process.facts.mpi ? process.facts.mpi->size : 0; }

struct Forming {
    const Process* founder;
    size_t first_start;  // as a place among the applicants
    std::set<uint64_t> keys;
    std::map<int, Process*> ranks;

    bool has_room_for(const Applicant& applicant) const {
        return !ranks.contains(applicant.rank) && world_size_of(*founder) == world_size_of(*applicant.process);
    }
};

// How long after the one's end the other began, or 0 if they were alive together.
Nanoseconds time_between(const Process& one, const Process& other) {
    return std::max<Nanoseconds>(
        {one.facts.started_ns - other.last_seen(), other.facts.started_ns - one.last_seen(), 0});
}

// Ranks of MPI are alive together, though their nodes' clocks may differ a little.
bool may_be_one_job(const Process& one, const Process& other) {
    constexpr Nanoseconds clocks_apart = 2'000'000'000;
    if (!one.facts.mpi || !other.facts.mpi) return true;
    const bool share_clock = one.segment->node_number == other.segment->node_number;
    return one.facts.mpi->library == other.facts.mpi->library &&
           time_between(one, other) <= (share_clock ? Nanoseconds(0) : clocks_apart);
}

// MPI_Init returns in all ranks at about the same moment.
Nanoseconds distance_between(const Process& one, const Process& other) {
    if (one.facts.mpi && other.facts.mpi)
        return Nanoseconds(std::abs(one.facts.mpi->init_returned_ns - other.facts.mpi->init_returned_ns));
    return time_between(one, other);
}

class Worlds {
public:
    explicit Worlds(const std::vector<Applicant>& applicants) : applicants_(applicants) {
        std::map<int, std::vector<size_t>> guessed;  // by rank
        for (size_t place = 0; place < applicants.size(); place++) {
            const Applicant& applicant = applicants[place];
            if (applicant.rank < 0 || applicant.rank >= max_ranks || world_size_of(*applicant.process) > max_ranks)
                continue;
            if (applicant.is_guessed) {
                guessed[applicant.rank].push_back(place);
            } else {
                enter_by_key(place);
            }
        }
        for (Forming& world : all_)
            if (std::ssize(world.ranks) < world_size_of(*world.founder)) open_.push_back(&world);
        // Every job has a rank 0, so those found the worlds, among which each higher rank then chooses.
        for (const auto& [rank, places] : guessed) {
            const bool has_one_for_each = places.size() == open_.size();
            for (const size_t place : places) enter_by_guess(place, has_one_for_each);
        }
    }

    std::deque<Forming> take() { return std::move(all_); }

private:
    Forming& found(size_t place) { return all_.emplace_back(Forming{applicants_[place].process, place}); }

    void enter(Forming& world, size_t place) {
        const Applicant& applicant = applicants_[place];
        world.ranks[applicant.rank] = applicant.process;
        world.keys.insert(applicant.key);
        world.first_start = std::min(world.first_start, place);
    }

    // A launcher may use a key again. Then the second job finds its rank taken.
    void enter_by_key(size_t place) {
        const Applicant& applicant = applicants_[place];
        Forming*& latest = by_key_[applicant.key];
        if (latest == nullptr || !latest->has_room_for(applicant)) latest = &found(place);
        enter(*latest, place);
    }

    // Without MPI a rank may end before the next begins. Where each world is to get one, they then go in order.
    void enter_by_guess(size_t place, bool has_one_for_each) {
        const Applicant& applicant = applicants_[place];
        const Process& process = *applicant.process;
        const auto unlikeness = [&](const Forming* world) {
            const bool goes_in_order = has_one_for_each && !process.facts.mpi;
            return std::pair(!world->keys.contains(applicant.key),
                             goes_in_order ? Nanoseconds(0) : distance_between(*world->founder, process));
        };
        Forming* best = nullptr;
        for (Forming* world : open_)
            if (world->has_room_for(applicant) && may_be_one_job(*world->founder, process) &&
                (best == nullptr || unlikeness(world) < unlikeness(best)))
                best = world;
        if (best == nullptr) {
            best = &found(place);
            if (world_size_of(process) != 1) open_.push_back(best);
        }
        enter(*best, place);
    }

    const std::vector<Applicant>& applicants_;
    std::deque<Forming> all_;
    std::map<uint64_t, Forming*> by_key_;
    std::vector<Forming*> open_;  // to those whose keys are guessed
};

}  // namespace

void form_worlds(Run& run, const std::vector<Applicant>& applicants) {
    std::deque<Forming> worlds = Worlds(applicants).take();
    std::ranges::sort(worlds, {}, &Forming::first_start);
    for (const Forming& formed : worlds) {
        World& world = run.worlds.emplace_back();
        world.size = std::max(world_size_of(*formed.founder), formed.ranks.rbegin()->first + 1);
        world.ranks.resize(world.size);
        for (const auto& [rank, process] : formed.ranks) {
            world.ranks[rank] = process;
            process->world = static_cast<int>(run.worlds.size()) - 1;
            process->rank = Rank(rank);
            process->is_rank = true;
        }
    }
}

}  // namespace parscope::model
