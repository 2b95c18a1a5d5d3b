#include "analysis/mpi/cache/exchange.hpp"

#include <fmt/core.h>

#include <thread>
#include <utility>

#include "analysis/mpi/cache/cache.hpp"
#include "analysis/mpi/waiting/partition.hpp"
#include "error/error.hpp"
#include "store/model/sealed.hpp"

namespace parscope::analysis::cache {
namespace {

using Clock = std::chrono::steady_clock;

// What a file holds follows from its name and its seal, so those that a killed analysis has left do no harm.
class Mailbox {
public:
    explicit Mailbox(const Run& run) : folder(cache_of(run) += ".work"), seal_(seal_of(run)) {}

    static std::string name_of(int round, std::optional<size_t> slice = {}) {
        return slice ? fmt::format("{}-{}", round, *slice) : fmt::format("round-{}", round);
    }

    bool put(const std::string& name, std::string_view content) const {
        return model::write_sealed(folder / name, seal_ + ' ' + name, content);
    }

    // Nothing if it has not come by the deadline, or `is_needless` first.
    std::optional<std::string> await(const std::string& name, Clock::time_point deadline,
                                     const std::function<bool()>& is_needless = {}) const {
        using namespace std::chrono_literals;
        for (auto pause = 1ms;; pause = std::min(pause + pause / 4 + 1ms, 500ms)) {
            std::error_code error;
            // NFS remembers that a file was missing, until its folder is opened again.
            for (const format::Path& each : {folder.parent_path(), folder})
                const std::filesystem::directory_iterator opened(each, error);
            if (std::optional<std::string> content = model::read_sealed(folder / name, seal_ + ' ' + name))
                return content;
            if (Clock::now() > deadline || (is_needless && is_needless())) return std::nullopt;
            std::this_thread::sleep_for(pause);
        }
    }

    const format::Path folder;

private:
    std::string seal_;
};

class Leader {
public:
    Leader(const Run& run, const Worker& worker) : mailbox_(run), worker_(worker), is_absent_(worker.count) {
        std::error_code error;
        create_directory(mailbox_.folder, run.path, error);  // with the rights of the run
        if (error)
            throw Error(fmt::format("cannot write into {}: {}", run.path.string(), error.message()),
                        "The analysis is kept in the run's folder. Analyze a copy of it that you can write to.");
    }
    Leader(const Leader&) = delete;
    Leader& operator=(const Leader&) = delete;

    // One that was given up may still be writing there.
    ~Leader() {
        std::error_code error;
        for (int attempt = 0; attempt < 3 && (attempt == 0 || error); attempt++) remove_all(mailbox_.folder, error);
    }

    void announce(const std::string& round) {
        effort = {};
        own_since_.reset();
        if (worker_.count > 1 && !mailbox_.put(Mailbox::name_of(++round_), round))
            throw system_error("cannot write into " + mailbox_.folder.string());
    }

    std::optional<std::string> fetch(size_t slice) {
        const Clock::time_point now = Clock::now();
        if (own_since_) longest_ = std::max(longest_, now - *std::exchange(own_since_, std::nullopt));
        const size_t owner = slice % worker_.count;
        const std::string name = Mailbox::name_of(round_, slice);
        std::optional<std::string> result;
        if (owner != 0) {
            // They all work at once, so time that was spent waiting in vain for one counts for the next.
            if (!has_missed_ && !is_absent_[owner]) deadline_ = now + worker_.timeout + 4 * longest_;
            result = mailbox_.await(name, is_absent_[owner] ? now : deadline_);
            has_missed_ = is_absent_[owner] = !result;
        }
        effort.slices++;
        effort.by_others += result ? 1 : 0;
        std::error_code ignored;
        if (result) remove(mailbox_.folder / name, ignored);
        if (!result) own_since_ = Clock::now();
        return result;
    }

    Effort effort;

private:
    Mailbox mailbox_;
    Worker worker_;
    std::vector<bool> is_absent_;
    int round_ = 0;
    std::optional<Clock::time_point> own_since_;
    Clock::duration longest_{};  // of its own slices
    Clock::time_point deadline_;
    bool has_missed_ = false;
};

}  // namespace

Effort lead(const Analysis& analysis, const Worker& worker) {
    Leader leader(analysis.run, worker);
    const Waiting waiting = analysis.whole_waiting(
        {std::bind_front(&Leader::announce, &leader), std::bind_front(&Leader::fetch, &leader), worker.count > 1});
    write_cache(analysis.run, waiting, waiting.is_damaged() || analysis.profile().damaged_blocks != 0);
    leader.effort.events = waiting.events;
    return leader.effort;
}

bool assist(const Run& run, const Worker& worker) {
    const Clock::time_point began = Clock::now();
    const Profile profile(run);
    Partition partition(run, profile, whole_plan(run));
    const size_t slices = partition.plan.slices.size();
    if (worker.number >= slices || has_cache(run)) return true;
    const Mailbox mailbox(run);
    const auto is_done = [&] {
        std::error_code error;
        return !exists(mailbox.folder, error) && has_cache(run);
    };
    for (int round = 1;; round++) {
        const Clock::time_point now = Clock::now();
        const std::optional<std::string> announcement =
            mailbox.await(Mailbox::name_of(round), now + 2 * worker.timeout + 4 * (now - began), is_done);
        if (!announcement) return is_done();
        const bool is_last = partition.join(*announcement);
        for (size_t slice = worker.number; slice < slices; slice += worker.count) {
            if (mailbox.put(Mailbox::name_of(round, slice), partition.analyse(slice))) continue;
            if (errno == ENOENT) return true;  // the first has ended
            throw system_error("cannot write into " + mailbox.folder.string());
        }
        if (is_last) return true;
    }
}

}  // namespace parscope::analysis::cache
