#include "record/probes/sampler/renewal.hpp"

#include <sys/resource.h>

#include <bit>
#include <utility>

#include "record/runtime/shared.hpp"

namespace parscope::sampler {
namespace {

constexpr uint32_t max_batch = 896;

// A thread that blocks the signal in spite of glibc lets all of them queue up, and the user's limit is mostly
// thousands for each core.
bool may_queue_many() {
    constexpr rlim_t ample = 16384;
    rlimit limit{};
    return getrlimit(RLIMIT_SIGPENDING, &limit) == 0 && limit.rlim_cur >= ample;
}

}  // namespace

int64_t Renewal::moments_passed() const {
    return (clock::wall() - runtime::header().job_started.load(std::memory_order_relaxed)) / int64_t{interval_};
}

// A young thread's rate soon falls, so its batches are shorter.
uint32_t Renewal::plan(Nanoseconds period) {
    constexpr int64_t tenth = 100 * clock::millisecond;
    *this = {};
    if (period < 2 * clock::millisecond || !may_queue_many()) return 2 * min_batch;
    const int64_t length = period * (period < 10 * clock::millisecond ? 200 : 640);
    interval_ = Nanoseconds(tenth * std::bit_floor(static_cast<uint64_t>(length / tenth)));
    moments_ = moments_passed();
    return max_batch + min_batch;
}

bool Renewal::is_due() {
    if (++samples_ >= (interval_ == 0 ? min_batch : max_batch)) return true;
    if (interval_ == 0) return false;
    const int64_t moments = moments_passed();
    return std::exchange(moments_, moments) != moments && samples_ >= min_batch;
}

}  // namespace parscope::sampler
