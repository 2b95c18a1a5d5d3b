#include "record/runtime/thinning.hpp"

#include <algorithm>
#include <bit>

#include "record/channel/settings.hpp"
#include "record/clock/floating_point.hpp"

namespace parscope::runtime {
namespace {

constexpr Nanoseconds slot_length = clock::millisecond;
constexpr int tick_length_bits = 32;  // after the point
constexpr int64_t window_calls = 128;
constexpr double min_long_call = 20 * clock::microsecond;

// Beyond the budget itself, a run earns this share of it for each factor of e in (its age + the ramp).
constexpr double growth = 0.45;
constexpr double ramp_s = 60;

// The default budget begins with this share, and is whole after this long. Spent at once, it would cost a short and
// busy job several percent, most of that in the collector. Any other budget is whole from the start.
constexpr double first_share = 0.1;
constexpr double granting_s = 20;

// Thinning begins while a little is left, and ends when much has been saved up.
constexpr double reserve = 1.0 / 16;
constexpr double plenty = 1.0 / 4;

bool is_granting(const Budget& budget, double age) { return budget.is_default && age < granting_s; }

// The natural logarithm, without libm: the series of artanh on the mantissa, good to a part in a million.
double logarithm(double x) {
    const auto bits = std::bit_cast<uint64_t>(x);
    const auto exponent = static_cast<double>(static_cast<int64_t>(bits >> 52) - 1023);
    const auto mantissa = std::bit_cast<double>((bits & ~(uint64_t{0xfff} << 52)) | uint64_t{1023} << 52);
    const double y = (mantissa - 1) / (mantissa + 1);
    const double square = y * y;
    return exponent * 0.693147180559945 +
           2 * y * (1 + square * (1.0 / 3 + square * (1.0 / 5 + square * (1.0 / 7 + square / 9))));
}

// Steps by irrational fractions spread the windows evenly, and fall in with no period of the program's.
// It is a fraction of `draws`.
constexpr uint64_t draws = uint64_t{1} << 53;
uint64_t random_draw(uint64_t epoch, int64_t slot) {
    return (epoch * 0x6a09e667f3bcc909 + static_cast<uint64_t>(slot) * 0x9e3779b97f4a7c15) >> 11;
}

}  // namespace

void Budget::share_out(int ranks) {
    constexpr int ranks_with_whole = 8;
    constexpr int ranks_on_a_node = 128;
    if (is_default)
        events = channel::default_budget * ranks_with_whole / std::clamp(ranks, ranks_with_whole, ranks_on_a_node);
}

double Budget::granted(double age) const {
    const double share = is_granting(*this, age) ? first_share + (1 - first_share) * age / granting_s : 1;
    return share * static_cast<double>(events);
}

double Budget::earned(double age) const { return static_cast<double>(events) * growth * logarithm(1 + age / ramp_s); }

double Budget::income(double age) const {
    const double granting = is_granting(*this, age) ? (1 - first_share) / granting_s : 0;
    return static_cast<double>(events) * (growth / (ramp_s + age) + granting);
}

void Thinning::open(Budget& budget) {
    *this = Thinning();
    budget_ = &budget;
    budget.threads++;
    window_ = INT64_MAX;
    window_cost_ = 2 * window_calls;
    clock::keeping_float_state([&] {
        long_ticks_ = slot_ticks_ = ticks_in(slot_length);
        tick_length_ = static_cast<uint64_t>(budget.nanoseconds_per_tick * (uint64_t{1} << tick_length_bits));
    });
}

void Thinning::close() {
    if (budget_ == nullptr) return;
    budget_->spent += unsettled_;
    budget_->threads--;
    budget_ = nullptr;
}

Ticks Thinning::ticks_in(double nanoseconds) const {
    return static_cast<Ticks>(nanoseconds / budget_->nanoseconds_per_tick);
}

void Thinning::look(Ticks now) {
    if (budget_->events == 0) {
        unsettled_ = 0;
        next_look_ = UINT64_MAX;
        return;
    }
    // Slots follow the system's clock, whose rate is kept right, so that ranks do not drift apart between collectives.
    anchor_ = {now, budget_->wall()};
    const Ticks age = now - std::min(now, budget_->started);
    clock::keeping_float_state(
        [&] { settle(static_cast<double>(age) * budget_->nanoseconds_per_tick / clock::second); });
    pass_slots(now, anchor_.time);
}

void Thinning::synchronise(Ticks end) {
    if (budget_->events == 0) return;
    if (end - anchor_.ticks > slot_ticks_) look(end);
    const uint64_t since = (end - anchor_.ticks) * tick_length_ >> tick_length_bits;
    const Nanoseconds time = anchor_.time + static_cast<Nanoseconds>(since);
    budget_->epoch_start.store(time, std::memory_order_relaxed);
    budget_->epoch.store(budget_->epoch.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    pass_slots(end, time);
}

void Thinning::settle(double age) {
    const uint64_t spent = budget_->spent.fetch_add(unsettled_, std::memory_order_relaxed) + unsettled_;
    unsettled_ = 0;
    const double events = budget_->granted(age);
    const double balance = events + budget_->earned(age) - static_cast<double>(spent);
    if (thinned_ && balance > plenty * events) {
        thinned_ = false;
        window_ = INT64_MAX;
    } else if (!thinned_ && balance < reserve * events) {
        thinned_ = true;
        window_ = 0;
        spent_[by_window] = spent_[by_length] = windows_ = 0;
    }
    if (thinned_) adjust(age, balance);
}

// Sets both rules for the next period from what they cost in the last. A period is the time to earn a window or so.
void Thinning::adjust(double age, double balance) {
    const double income = budget_->income(age);
    const double horizon = std::max({4.0, age / 8, 8 * window_cost_ / income});
    const double threads = std::max(1U, budget_->threads.load(std::memory_order_relaxed));
    const double rate = std::max(income + balance / horizon, income / 16) / 2 / threads;  // for each rule
    const double period = window_cost_ / rate;
    const double elapsed = age - period_start_;

    const bool overspent = static_cast<double>(spent_[by_length]) > 2 * window_cost_;
    const bool too_many_windows = windows_ > 4;
    if (elapsed < period && !overspent && !too_many_windows && chance_ > 0) return;

    if (overspent) {
        long_ticks_ *= 2;
    } else if (static_cast<double>(spent_[by_length]) < 0.5 * rate * elapsed && chance_ > 0) {
        long_ticks_ = std::max(long_ticks_ - long_ticks_ / 4, ticks_in(min_long_call));
    }
    if (windows_ > 0 && window_ == 0) {
        const double cost = static_cast<double>(spent_[by_window]) / static_cast<double>(windows_);
        window_cost_ += (std::max<double>(cost, window_calls) - window_cost_) / 4;
    }
    const double slots_a_second = std::max(static_cast<double>(slots_) / std::max(elapsed, 1e-6),
                                           static_cast<double>(clock::second) / slot_length);
    chance_ = static_cast<uint64_t>(std::clamp(rate / window_cost_ / slots_a_second * draws, 1.0, double{draws}));
    period_start_ = age;
    slots_ = spent_[by_length] = 0;
    if (window_ == 0 || too_many_windows) spent_[by_window] = windows_ = 0;
}

// A slot that passed during a call or a gap counts too, or a rank that was waiting would miss its partner's window.
void Thinning::pass_slots(Ticks now, Nanoseconds time) {
    const uint64_t epoch = budget_->epoch.load(std::memory_order_relaxed);
    const Nanoseconds elapsed = std::max<Nanoseconds>(0, time - budget_->epoch_start.load(std::memory_order_relaxed));
    const int64_t slot = elapsed / slot_length;
    const int64_t first = slot_ < 0 ? slot : epoch != epoch_ ? 0 : slot_ + 1;
    epoch_ = epoch;
    slot_ = slot;
    const uint64_t left_in_slot = (slot + 1) * slot_length - elapsed;
    next_look_ = now + slot_ticks_ * left_in_slot / uint64_t{slot_length};
    if (first > slot) return;
    slots_ += slot - first + 1;
    if (!thinned_) return;
    // A draw costs a nanosecond, and a slot is a millisecond.
    constexpr int64_t max_draws = 1'000'000;
    for (int64_t passed = std::max(first, slot - max_draws); passed <= slot; passed++) {
        if (random_draw(epoch, passed) < chance_) {
            window_ = window_calls;
            windows_++;
            return;
        }
    }
}

}  // namespace parscope::runtime
