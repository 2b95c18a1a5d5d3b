#include "store/model/selection.hpp"

namespace parscope::model {

Periods::Periods(std::vector<Range> ranges) {
    std::ranges::sort(ranges, {}, &Range::from);
    for (const Range& range : ranges) {
        if (range.length() == 0) continue;
        if (!all_.empty() && range.from <= all_.back().to) {
            all_.back().widen(range);
        } else {
            earlier_.push_back(until(range.from));
            all_.push_back(range);
        }
    }
}

Nanoseconds Periods::until(Nanoseconds time) const {
    const size_t begun = std::ranges::upper_bound(all_, time, {}, &Range::from) - all_.begin();
    return begun == 0 ? Nanoseconds(0) : earlier_[begun - 1] + all_[begun - 1].within({.to = time}).length();
}

bool Periods::touches(const format::Event& call) const {
    const Range time{call.start, call.end};
    if (call.site >= site_shares.size() || call.kind == schema::EventKind::skipped) return touches(time);
    const double share = site_shares[call.site];
    return share > 0 && (share >= 1 || touches(time));
}

Nanoseconds SelectedRange::length() const { return periods != nullptr ? periods->time_in(*this) : Range::length(); }

}  // namespace parscope::model
