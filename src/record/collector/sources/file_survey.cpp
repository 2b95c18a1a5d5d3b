#include "record/collector/sources/file_survey.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <thread>
#include <utility>

#include "record/clock/clock.hpp"
#include "record/collector/kernel_text.hpp"
#include "schema/io.hpp"

namespace parscope::collector {
namespace {

constexpr size_t max_surveyed = 5000;

}  // namespace

// A file system may be mounted when it is first used.
const Mount* FileSurvey::mount_in_use(const std::string& path) {
    using namespace std::chrono_literals;
    const auto now = std::chrono::steady_clock::now();
    const Mount* mount = mount_of(mounts_, path);
    if (mount == nullptr || now - mounts_read_ > (mount->type == "autofs" ? 1s : 10s)) {
        mounts_ = parse_mounts(text_of("/proc/self/mountinfo", size_t{4} << 20));
        mounts_read_ = now;
        mount = mount_of(mounts_, path);
    }
    return mount == nullptr ? nullptr : &in_use_.try_emplace(mount->path, *mount).first->second;
}

void FileSurvey::note(const ProcessView& process) {
    std::vector<uint64_t>& noted = noted_calls_[process.facts.pid];
    size_t place = 0;
    for (const auto& file : process.metrics.all<schema::File>()) {
        if (noted.size() <= place++) noted.push_back(0);
        const uint64_t calls = file->reads + file->writes + file->opens + file->lookups;
        const bool is_file = file.kind == "file";
        if (std::exchange(noted[place - 1], calls) == calls || !file.path.starts_with('/') ||
            (!is_file && file.kind != "folder"))
            continue;
        const std::string path(file.path);
        if (!is_file || file->reads + file->writes == 0 || (files_.size() >= max_surveyed && !files_.contains(path))) {
            mount_in_use(path);
            continue;
        }
        Known& known = files_[path];
        if (known.mount == nullptr) known.mount = mount_in_use(path);
        known.has_changed |= file->writes != 0;
    }
    if (process.facts.ended_ns != 0) noted_calls_.erase(process.facts.pid);
}

void FileSurvey::find_answer(Answer& answer) {
    const char* path = answer.path.c_str();
    if (struct statvfs room{}; answer.is_mount && statvfs(path, &room) == 0 && room.f_blocks != 0) {
        answer.size = uint64_t{room.f_blocks} * room.f_frsize;
        answer.free = uint64_t{room.f_bavail} * room.f_frsize;
        answer.used = uint64_t{room.f_blocks - room.f_bfree} * room.f_frsize;
    }
    if (struct stat file{}; !answer.is_mount && stat(path, &file) == 0 && S_ISREG(file.st_mode))
        answer.size = file.st_size;
    if (!answer.is_on_lustre) return;
    std::string layout(size_t{64} << 10, '\0');
    layout.resize(std::max<ssize_t>(getxattr(path, "lustre.lov", layout.data(), layout.size()), 0));
    answer.stripes = parse_stripes(layout);
}

// Every node asks, and a parallel file system's servers are shared, so each question is repeated ever more rarely.
void FileSurvey::ask(const Snapshot& snapshot) {
    const Nanoseconds rest =
        std::clamp((snapshot.now - snapshot.job.started_ns) / 10, 2 * clock::second, 600 * clock::second);
    std::vector<Answer> questions;
    if (snapshot.is_last || snapshot.now >= next_room_ || mounts_asked_ != in_use_.size()) {
        for (const auto& [path, mount] : in_use_) {
            snapshot.node.series<schema::Disk>({mount.path, mount.type, mount.source});
            questions.push_back({path, true});
        }
        mounts_asked_ = in_use_.size();
        next_room_ = snapshot.now + rest;
    }
    for (auto& [path, known] : files_) {
        if (!known.has_changed || (snapshot.now < known.next_asking && !snapshot.is_last)) continue;
        questions.push_back({path, false, known.mount != nullptr && known.mount->type == "lustre"});
        known.has_changed = false;
        known.next_asking = snapshot.now + rest;
    }
    if (questions.empty()) return;
    std::packaged_task<std::vector<Answer>()> task([answers = std::move(questions)]() mutable {
        for (Answer& answer : answers) find_answer(answer);
        return std::move(answers);
    });
    std::future<std::vector<Answer>> answers = task.get_future();
    try {
        std::thread(std::move(task)).detach();
        answers_ = std::move(answers);
    } catch (const std::system_error&) {
        // Without a thread these stay unknown.
    }
}

void FileSurvey::take_answers(const Snapshot& snapshot, std::chrono::milliseconds timeout) {
    if (!answers_.valid() || answers_.wait_for(timeout) != std::future_status::ready) return;
    for (const Answer& answer : answers_.get()) {
        const auto size = static_cast<int64_t>(answer.size.value_or(0));
        if (answer.is_mount) {
            const Mount& mount = in_use_.at(answer.path);
            snapshot.node.series<schema::Disk>({mount.path, mount.type, mount.source}) = {
                .size_bytes = size,
                .free_bytes = static_cast<int64_t>(answer.free),
                .used_bytes = static_cast<int64_t>(answer.used)};
        } else if (bool& has_size = files_.at(answer.path).has_size; has_size || answer.size) {
            has_size = true;
            const Stripes stripes = answer.stripes.value_or(Stripes());
            snapshot.node.series<schema::FileSize>({answer.path}) = {.exists = answer.size ? 1 : 0,
                                                                     .size_bytes = size,
                                                                     .stripes = stripes.count,
                                                                     .stripe_bytes = stripes.bytes};
        }
    }
}

void FileSurvey::go_on(const Snapshot& snapshot) {
    const std::chrono::milliseconds timeout(snapshot.is_last ? 250 : 0);
    take_answers(snapshot, timeout);
    if (!answers_.valid()) ask(snapshot);
    take_answers(snapshot, timeout);
}

}  // namespace parscope::collector
