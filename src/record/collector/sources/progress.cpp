// Progress from a program's log, the scheduler's time limit, and the warning when the first will not fit in the second.
// Every node sees the same, so only the node of rank 0 looks, and one that has no ranks.

#include <fcntl.h>
#include <fmt/core.h>

#include <condition_variable>
#include <thread>

#include "record/clock/clock.hpp"
#include "record/collector/sources/progress_limit.hpp"
#include "record/collector/sources/progress_log.hpp"
#include "record/collector/sources/source.hpp"
#include "schema/regions.hpp"
#include "schema/steps.hpp"
#include "store/format/rights.hpp"

namespace parscope::collector {
namespace {

// What threads of their own find out. A file system, a scheduler or the user's expression may hang, and the collector
// must not.
struct SharedState {
    std::mutex mutex;
    std::condition_variable changed;
    bool must_finish = false;
    bool has_finished = false;
    bool follows_log = true;
    ProgressLog::State log;
    schema::Stored<schema::Progress> task{};  // by the wall clock
    std::optional<TimeLimit> limit;
};

void follow_log(const std::shared_ptr<SharedState>& shared, const format::Job& job) try {
    ProgressLog log(job.progress_file, ProgressPattern(job.progress_match), job.started_ns);
    std::unique_lock lock(shared->mutex);
    for (bool is_last = false; !is_last && shared->follows_log;) {
        is_last = shared->must_finish;
        lock.unlock();
        const Nanoseconds start = clock::wall();
        const ProgressLog::State& state = log.read(is_last);
        const Nanoseconds work = clock::wall() - start;
        lock.lock();
        shared->log = state;
        if (state.done)
            schema::advance(shared->task, *state.done,
                            job.progress_total > 0 ? job.progress_total : state.total.value_or(0), start);
        const Nanoseconds pause =
            std::clamp(std::max((start - job.started_ns) / 200, 20 * work), 25 * clock::millisecond, clock::second);
        shared->changed.wait_for(lock, std::chrono::nanoseconds(pause), [&] { return shared->must_finish; });
    }
    shared->has_finished = true;
    shared->changed.notify_all();
} catch (const std::exception&) {
    // The table says that the log could not be read.
}

// A limit may be raised while the job runs.
void follow_scheduler(const std::shared_ptr<SharedState>& shared) {
    constexpr std::chrono::minutes period{15};
    for (;; std::this_thread::sleep_for(period)) {
        const std::optional<TimeLimit> limit = ask_scheduler();
        const std::scoped_lock lock(shared->mutex);
        if (limit) shared->limit = limit;
    }
}

std::optional<int32_t> rank_of(const format::Process& process) {
    return process.mpi ? process.mpi->rank : process.launcher_rank;
}

std::string format_clock(Nanoseconds length) {
    const int64_t seconds = std::max<int64_t>((length + clock::second / 2) / clock::second, 0);
    return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

// How long a task will yet take, once enough of it has been seen to be sure that it is too long. It is said only once.
std::optional<Nanoseconds> overlong_rest(const schema::Stored<schema::Progress>& task, Nanoseconds now,
                                         Nanoseconds limit) {
    const Nanoseconds elapsed = task.updated - task.started;
    const Nanoseconds enough = std::clamp((limit - now) / 50, clock::second, 300 * clock::second);
    if (task.reports < 3 || elapsed < enough || task.done <= task.first_done || task.done >= task.total ||
        task.cut_short >= schema::cuts_of_a_bounded_task)
        return std::nullopt;
    const double rest = (task.total - task.done) / (task.done - task.first_done) * static_cast<double>(elapsed);
    if (rest < 1.05 * static_cast<double>(limit - task.updated)) return std::nullopt;
    return static_cast<Nanoseconds>(std::min(rest, 1e18));
}

// The parscope that will print the summary passes it on to the user.
void tell(const Snapshot& snapshot, const std::string& warning) {
    std::thread([path = snapshot.run / warning_file, warning] {
        const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, format::run_file_mode));
        if (file) std::ignore = write(*file, warning.data(), warning.size());
    }).detach();
}

class ProgressSource : public Source {
public:
    explicit ProgressSource(const format::Job& job) {
        shared_->limit = limit_in_environment(job);
        may_ask_ = !shared_->limit && may_have_time_limit();
        if (!job.progress_file.empty()) std::thread(follow_log, shared_, job).detach();
    }

    bool is_quick() const override { return true; }

    void take(const Snapshot& snapshot) override {
        for (const ProcessView& process : snapshot.processes) {
            has_first_rank_ |= rank_of(process.facts) == 0;
            has_ranks_ |= rank_of(process.facts).has_value();
        }
        // Its first process may be any rank, and the others come soon.
        if (first_snapshot_ == 0) first_snapshot_ = snapshot.now;
        const bool is_left_to_another = has_ranks_ && !has_first_rank_;
        std::unique_lock lock(shared_->mutex);
        if (is_left_to_another && snapshot.now - first_snapshot_ > 30 * clock::second) shared_->follows_log = false;
        if (is_left_to_another) return;
        if (snapshot.is_last && !snapshot.job.progress_file.empty()) {
            shared_->must_finish = true;
            shared_->changed.notify_all();
            shared_->changed.wait_for(lock, std::chrono::seconds(2), [&] { return shared_->has_finished; });
        }
        copy_log(snapshot);
        weigh_tasks(snapshot);
    }

private:
    // A moment on the wall clock, and on the node's. The two drift apart, so each is converted once, when it is new.
    struct Moment {
        Nanoseconds wall = 0;
        Nanoseconds on_node = 0;

        Nanoseconds operator()(const Snapshot& snapshot, Nanoseconds given) {
            if (given != std::exchange(wall, given))
                on_node = std::max<Nanoseconds>(given - clock::wall() + snapshot.now, 1);
            return on_node;
        }
    };

    void copy_log(const Snapshot& snapshot) {
        if (snapshot.job.progress_file.empty()) return;
        snapshot.node.series<schema::ProgressLog>() = {.is_open = shared_->log.is_open ? 1 : 0,
                                                       .lines = static_cast<int64_t>(shared_->log.lines)};
        if (shared_->task.reports == 0) return;
        auto& task = snapshot.node.series<schema::Progress>({format::Path(snapshot.job.progress_file).filename()});
        task = shared_->task;
        task.started = started_(snapshot, task.started);
        task.updated = updated_(snapshot, task.updated);
    }

    void weigh_tasks(const Snapshot& snapshot) {
        const std::optional<TimeLimit>& limit = shared_->limit;
        const Nanoseconds end = limit ? limit_(snapshot, limit->end) : Nanoseconds(0);
        if (limit && end != known_end_)
            snapshot.node.series<schema::TimeLimit>({limit->source}) = {
                .end = known_end_ = end, .asked = snapshot.now, .left = std::max<Nanoseconds>(end - snapshot.now, 0)};
        const auto weigh = [&](const schema::Stored<schema::Progress>& task) {
            if (std::exchange(may_ask_, false)) std::thread(follow_scheduler, shared_).detach();
            const auto rest =
                limit && !has_warned_ && !snapshot.is_last ? overlong_rest(task, snapshot.now, end) : std::nullopt;
            if (!rest) return;
            has_warned_ = true;
            tell(snapshot,
                 fmt::format("parscope: the job will not finish within its time limit. It has done {:g} of {:g} and "
                             "needs about {} more, but {} leaves it {}.\n",
                             task.done, task.total, format_clock(*rest), limit->source,
                             format_clock(end - snapshot.now)));
        };
        if (!limit && !may_ask_) return;
        // Steps are found by the reader. A short job is not worth a question to the scheduler.
        if (may_ask_ && (snapshot.job.progress_total > 0 || snapshot.now - first_snapshot_ > 60 * clock::second))
            for (const ProcessView& process : snapshot.processes)
                for ([[maybe_unused]] const auto& tree : process.metrics.all<schema::CallTree>()) weigh({});
        for (const auto& task : snapshot.node.all<schema::Progress>()) weigh(*task.metrics);
        for (const ProcessView& process : snapshot.processes)
            for (const auto& task : process.metrics.all<schema::Progress>()) weigh(*task.metrics);
    }

    std::shared_ptr<SharedState> shared_ = std::make_shared<SharedState>();
    Moment started_;
    Moment updated_;
    Moment limit_;
    Nanoseconds first_snapshot_ = 0;
    Nanoseconds known_end_ = 0;
    bool has_ranks_ = false;
    bool has_first_rank_ = false;
    bool may_ask_ = false;
    bool has_warned_ = false;
};

}  // namespace

std::unique_ptr<Source> progress_source(const format::Job& job) {
    return job.progress_file.empty() && !may_have_time_limit() ? nullptr : std::make_unique<ProgressSource>(job);
}

}  // namespace parscope::collector
