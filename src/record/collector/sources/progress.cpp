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

namespace parscope::collector {
namespace {

// What threads of their own find out. A file system, a scheduler or the user's expression may hang, and the collector
// must not.
struct Errands {
    std::mutex mutex;
    std::condition_variable changed;
    bool must_finish = false;
    bool has_finished = false;
    bool follows_log = true;
    ProgressLog::State log;
    schema::Stored<schema::Progress> task{};  // by the wall clock
    std::optional<TimeLimit> limit;
};

void follow_log(const std::shared_ptr<Errands>& errands, const format::Job& job) try {
    ProgressLog log(job.progress_file, ProgressPattern(job.progress_match), job.started_ns);
    std::unique_lock lock(errands->mutex);
    for (bool is_last = false; !is_last && errands->follows_log;) {
        is_last = errands->must_finish;
        lock.unlock();
        const Nanoseconds start = clock::wall();
        const ProgressLog::State& state = log.read(is_last);
        const Nanoseconds work = clock::wall() - start;
        lock.lock();
        errands->log = state;
        if (state.done)
            schema::advance(errands->task, *state.done,
                            job.progress_total > 0 ? job.progress_total : state.total.value_or(0), start);
        const Nanoseconds pause =
            std::clamp(std::max((start - job.started_ns) / 200, 20 * work), 25 * clock::millisecond, clock::second);
        errands->changed.wait_for(lock, std::chrono::nanoseconds(pause), [&] { return errands->must_finish; });
    }
    errands->has_finished = true;
    errands->changed.notify_all();
} catch (const std::exception&) {
    // The table says that the log could not be read.
}

// A limit may be raised while the job runs.
void follow_scheduler(const std::shared_ptr<Errands>& errands) {
    constexpr std::chrono::minutes period{15};
    for (;; std::this_thread::sleep_for(period)) {
        const std::optional<TimeLimit> limit = ask_scheduler();
        const std::scoped_lock lock(errands->mutex);
        if (limit) errands->limit = limit;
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
void tell(const Scene& scene, const std::string& warning) {
    std::thread([path = scene.run / warning_file, warning] {
        const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0660));
        if (file) std::ignore = write(*file, warning.data(), warning.size());
    }).detach();
}

class ProgressReading : public Reading {
public:
    explicit ProgressReading(const format::Job& job) {
        errands_->limit = limit_in_environment(job);
        may_ask_ = !errands_->limit && may_have_time_limit();
        if (!job.progress_file.empty()) std::thread(follow_log, errands_, job).detach();
    }

    void take(const Scene& scene) override {
        for (const Followed& process : scene.processes) {
            has_first_rank_ |= rank_of(process.facts) == 0;
            has_ranks_ |= rank_of(process.facts).has_value();
        }
        // Its first process may be any rank, and the others come soon.
        if (first_scene_ == 0) first_scene_ = scene.now;
        const bool is_left_to_another = has_ranks_ && !has_first_rank_;
        std::unique_lock lock(errands_->mutex);
        if (is_left_to_another && scene.now - first_scene_ > 30 * clock::second) errands_->follows_log = false;
        if (is_left_to_another) return;
        if (scene.is_last && !scene.job.progress_file.empty()) {
            errands_->must_finish = true;
            errands_->changed.notify_all();
            errands_->changed.wait_for(lock, std::chrono::seconds(2), [&] { return errands_->has_finished; });
        }
        copy_log(scene);
        weigh_tasks(scene);
    }

private:
    // A moment on the wall clock, and on the node's. The two drift apart, so each is converted once, when it is new.
    struct Moment {
        Nanoseconds wall = 0;
        Nanoseconds on_node = 0;

        Nanoseconds operator()(const Scene& scene, Nanoseconds given) {
            if (given != std::exchange(wall, given))
                on_node = std::max<Nanoseconds>(given - clock::wall() + scene.now, 1);
            return on_node;
        }
    };

    void copy_log(const Scene& scene) {
        if (scene.job.progress_file.empty()) return;
        scene.node.series<schema::ProgressLog>() = {.is_open = errands_->log.is_open ? 1 : 0,
                                                    .lines = static_cast<int64_t>(errands_->log.lines)};
        if (errands_->task.reports == 0) return;
        auto& task = scene.node.series<schema::Progress>({format::Path(scene.job.progress_file).filename()});
        task = errands_->task;
        task.started = started_(scene, task.started);
        task.updated = updated_(scene, task.updated);
    }

    void weigh_tasks(const Scene& scene) {
        const std::optional<TimeLimit>& limit = errands_->limit;
        const Nanoseconds end = limit ? limit_(scene, limit->end) : 0;
        if (limit && end != known_end_)
            scene.node.series<schema::TimeLimit>({limit->source}) = {
                .end = known_end_ = end, .asked = scene.now, .left = std::max<Nanoseconds>(end - scene.now, 0)};
        const auto weigh = [&](const schema::Stored<schema::Progress>& task) {
            if (std::exchange(may_ask_, false)) std::thread(follow_scheduler, errands_).detach();
            const auto rest =
                limit && !has_warned_ && !scene.is_last ? overlong_rest(task, scene.now, end) : std::nullopt;
            if (!rest) return;
            has_warned_ = true;
            tell(scene,
                 fmt::format("parscope: the job will not finish within its time limit. It has done {:g} of {:g} and "
                             "needs about {} more, but {} leaves it {}.\n",
                             task.done, task.total, format_clock(*rest), limit->source, format_clock(end - scene.now)));
        };
        if (!limit && !may_ask_) return;
        for (const auto& task : scene.node.all<schema::Progress>()) weigh(*task.metrics);
        for (const Followed& process : scene.processes)
            for (const auto& task : process.metrics.all<schema::Progress>()) weigh(*task.metrics);
    }

    std::shared_ptr<Errands> errands_ = std::make_shared<Errands>();
    Moment started_;
    Moment updated_;
    Moment limit_;
    Nanoseconds first_scene_ = 0;
    Nanoseconds known_end_ = 0;
    bool has_ranks_ = false;
    bool has_first_rank_ = false;
    bool may_ask_ = false;
    bool has_warned_ = false;
};

}  // namespace

std::unique_ptr<Reading> progress_reading(const format::Job& job) {
    return job.progress_file.empty() && !may_have_time_limit() ? nullptr : std::make_unique<ProgressReading>(job);
}

}  // namespace parscope::collector
