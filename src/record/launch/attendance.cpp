#include "record/launch/attendance.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <random>

#include "record/channel/socket_address.hpp"
#include "record/clock/clock.hpp"
#include "store/format/names.hpp"
#include "store/format/rights.hpp"

namespace parscope::launch {
namespace {

using format::Path;

// The program and the readers of its run share no header.
static_assert(channel::guessed_key == format::guessed_world);

// Ranks of one launch start within this time of each other.
constexpr Nanoseconds max_start = 60 * clock::second;

// Each node has its own list, since appending is atomic only within one.
struct Signature {
    int64_t rank;
    uint64_t launch;
    uint64_t signer;
};

Path list_in(const Path& run) {
    std::array<char, 128> node{};
    channel::node_name(node.data(), node.size());
    return run / ('.' + format::node_log(run, node.data()).stem().string() + ".ranks");
}

std::vector<Signature> signatures_in(const Descriptor& list) {
    std::vector<Signature> all(std::max<off_t>(lseek(*list, 0, SEEK_END), 0) / sizeof(Signature));
    all.resize(std::max<ssize_t>(pread(*list, all.data(), all.size() * sizeof(Signature), 0), 0) / sizeof(Signature));
    return all;
}

// Where nothing can be written, the collector will say so.
bool is_first_to_sign(const Path& run, uint64_t launch) {
    const Signature own{channel::launcher_rank(), launch, std::random_device()()};
    const Descriptor list(open(list_in(run).c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, format::run_file_mode));
    if (!list) return true;
    write_all(*list, {reinterpret_cast<const char*>(&own), sizeof own});
    const std::vector<Signature> all = signatures_in(list);
    const auto first = std::ranges::find(all, own.rank, &Signature::rank);
    return first == all.end() || first->signer == own.signer;
}

// The key with which a rank on this node has entered.
std::optional<uint64_t> launch_on_this_node(const Path& run) {
    const std::vector<Signature> all = signatures_in(Descriptor(open(list_in(run).c_str(), O_RDONLY | O_CLOEXEC)));
    return all.empty() ? std::nullopt : std::optional(all.front().launch);
}

bool is_first_on_any_node(const Path& run) {
    const Path claim = run / fmt::format(".rank-{}", channel::launcher_rank());
    return Descriptor(open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, format::run_file_mode)) ||
           errno != EEXIST;
}

// A collector at work changes the folder every few seconds.
bool is_of_the_past(const Path& run, const format::Job& job) {
    struct stat folder {};
    stat(run.c_str(), &folder);
    return clock::wall() - std::max(job.started_ns, folder.st_mtime * clock::second) > max_start;
}

// What all nodes agree on under an unknown launcher.
std::string likeness() {
    const char* job = channel::batch_job();
    return fmt::format("{} ranks in job {}: ", channel::launcher_size(), job != nullptr ? job : "none");
}

}  // namespace

std::string job_key_of(channel::LaunchKey launch) {
    return (channel::is_guessed(launch.value) ? likeness() : "") + fmt::format("{:016x}", launch.value);
}

bool attend(const Path& run, const format::Job& its_job, channel::LaunchKey launch, bool may_guess) {
    const bool is_guessed = channel::is_guessed(launch.value);
    if (its_job.key != job_key_of(launch)) {
        if (!is_guessed || !its_job.key.starts_with(likeness())) return false;
        const std::optional<uint64_t> here = launch_on_this_node(run);
        const bool is_recent = clock::wall() - its_job.started_ns < max_start;
        if (here ? *here != launch.value : !(may_guess && is_recent)) return false;
    }
    if (launch.repeats && is_of_the_past(run, its_job)) return false;
    return (!is_guessed || is_first_on_any_node(run)) && is_first_to_sign(run, launch.value);
}

}  // namespace parscope::launch
