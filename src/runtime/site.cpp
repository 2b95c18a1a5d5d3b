#include "runtime/site.hpp"

#include <cstring>

namespace parscope::runtime {

void Site::open(const char* function, channel::Role role, channel::CodeAddress caller, uint16_t thread) {
    share_module_of(caller);
    channel::SiteRecord site{.role = role, .caller = caller};
    strncpy(site.function, function, sizeof site.function - 1);
    id_ = add_record(site);
    thread_ = thread;
}

RecordId Site::add_counter(channel::Counted what, int key) const {
    if (id_ != 0) return add_record(channel::CounterRecord{.what = what, .thread = thread_, .site = id_, .key = key});
    count_loss(channel::Loss::counters_full);
    return 0;
}

}  // namespace parscope::runtime
