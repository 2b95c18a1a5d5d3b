#include "record/collector/storage.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <utility>

#include "error/error.hpp"
#include "schema/losses.hpp"
#include "store/format/rights.hpp"

namespace parscope::collector {
namespace {

// About what it takes in memory.
size_t bytes_of(const PendingSnapshot& snapshot) {
    constexpr size_t for_the_rest = 1024;
    size_t bytes = snapshot.blocks.size() + for_the_rest;
    for (const format::ProcessUpdate& process : snapshot.update.processes)
        bytes += for_the_rest + (process.growth.size() + process.ledger.changes.size()) * sizeof(uint64_t);
    return bytes;
}

// Returns how many events, samples and spans they held.
uint64_t give_up_blocks(PendingSnapshot& snapshot) {
    uint64_t rows = 0;
    for (format::ProcessUpdate& process : snapshot.update.processes)
        for (const format::Block& block : std::exchange(process.blocks, {})) rows += block.count;
    std::string().swap(snapshot.blocks);
    return rows;
}

// How long a log may grow by blocks. It takes no more of a disk than it leaves free, since the program may need that,
// and it stays far enough below a limit on file size for the counts to follow.
uint64_t max_allowed(const format::Path& log, uint64_t length) {
    constexpr uint64_t for_counts = uint64_t{64} << 20;
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t max_length = limit.rlim_cur - std::min<uint64_t>(limit.rlim_cur / 2, for_counts);
    if (struct statvfs disk{}; statvfs(log.c_str(), &disk) == 0 && disk.f_blocks != 0)
        max_length = std::min(max_length, (length + uint64_t{disk.f_bavail} * disk.f_frsize) / 2);
    return max_length;
}

}  // namespace

void Storage::begin() {
    queue_.perform([this] { note_error(open() ? 0 : errno); });
}

void Storage::add(PendingSnapshot snapshot) {
    added_block_bytes_ += snapshot.blocks.size();
    added_.push_back(std::move(snapshot));
}

void Storage::store(std::optional<PendingSnapshot> tail) {
    write_added_and(
        [this, tail = std::move(tail)]() mutable { return tail ? write(*tail, true) : writer_->store({}); });
}

void Storage::store_log() {
    write_added_and([this] { return writer_->show(); });
}

void Storage::write_added_and(std::function<bool()> finish) {
    added_block_bytes_ = 0;
    stores_due_++;
    // A task for each, so that a slow disk is not taken for a stalled one.
    for (PendingSnapshot& added : std::exchange(added_, {})) {
        const size_t bytes = bytes_of(added);
        unwritten_bytes_ += bytes;
        queue_.perform([this, bytes, snapshot = std::move(added)]() mutable {
            waiting_.emplace_back(std::move(snapshot), bytes);
            write_waiting();
        });
    }
    queue_.perform([this, finish = std::move(finish)] {
        stores_due_--;
        note_error(write_waiting() && finish() ? 0 : errno);
    });
}

bool Storage::is_full() const {
    constexpr size_t max_bytes = size_t{32} << 20;
    return unwritten_bytes_ > max_bytes;
}

bool Storage::is_stalled() { return queue_.is_stuck(std::chrono::seconds(2)); }

void Storage::wait_for_room() {
    while (is_full() && !is_stalled() && !queue_.wait(std::chrono::milliseconds(5))) continue;
}

void Storage::wait_until_stored() {
    while (!is_stalled() && !queue_.wait(std::chrono::milliseconds(50))) continue;
}

// The folder may have been removed, and made again for another job.
bool Storage::is_own_run() const {
    try {
        const std::optional<format::JobFile> file = format::read_job(log_.parent_path());
        return file && file->job.key == job_key_;
    } catch (const Error&) {
        return false;
    }
}

bool Storage::open() {
    if (writer_) return true;
    if (!is_own_run()) {
        errno = ENOENT;
        return false;
    }
    try {
        writer_.emplace(log_);
    } catch (const Error&) {
        if (errno == 0) errno = EIO;
    }
    return writer_.has_value();
}

// A parallel file system asks all its servers for the free room, so that is looked up rarely while there is enough.
bool Storage::has_room_for(uint64_t bytes) {
    constexpr uint64_t min_step = uint64_t{64} << 10;
    const uint64_t length = writer_->length();
    if (length + bytes >= std::min(next_look_at_room_, max_log_bytes_)) {
        max_log_bytes_ = max_allowed(log_, length);
        next_look_at_room_ = length + bytes + std::max(min_step, length / 16);
    }
    return length + bytes <= max_log_bytes_;
}

bool Storage::write(PendingSnapshot& snapshot, bool is_tail) {
    // The next snapshot has again what a tail gives up.
    uint64_t for_tail = rows_given_up_;
    uint64_t& given_up = is_tail ? for_tail : rows_given_up_;
    const auto attempt = [&] {
        format::Update& update = snapshot.update;
        if (given_up != 0) update.losses.push_back({std::string(name_of(schema::Loss::not_stored)), given_up});
        const std::string frames = writer_->frames_of(snapshot.blocks, update);
        if (given_up != 0) update.losses.pop_back();
        return is_tail ? writer_->store(frames) : writer_->add(frames);
    };
    if (!snapshot.blocks.empty() && has_room_for(snapshot.blocks.size()) && attempt()) return true;
    given_up += give_up_blocks(snapshot);
    return attempt();
}

bool Storage::write_waiting() {
    for (; open() && !waiting_.empty() && write(waiting_.front().first, false); waiting_.pop_front())
        unwritten_bytes_ -= waiting_.front().second;
    return writer_ && waiting_.empty();
}

void Storage::note_error(int error) {
    if (error == error_) return;
    if (error_ != 0) unlink(format::write_error_file(log_, error_).c_str());
    error_ = error;
    if (error != 0 && is_own_run())
        const Descriptor made(::open(format::write_error_file(log_, error).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                                     format::run_file_mode));
}

}  // namespace parscope::collector
