#include "record/runtime/site.hpp"

#include <cstring>

namespace parscope::runtime {

void Site::open(const char* function, schema::Role role, channel::CodeAddress caller, uint16_t thread,
                const char* method) {
    share_module_of(caller);
    channel::SiteRecord site{.role = role, .caller = caller};
    strncpy(site.function, function, sizeof site.function - 1);
    if (const size_t used = strlen(site.function) + 1; used + strlen(method) < sizeof site.function)
        memcpy(site.function + used, method, strlen(method));
    id_ = add_record(site);
    thread_ = thread;
}

Site::Counter& Site::add_counter(Counter*& known, schema::Counted what, int key) const {
    if (id_ == 0) count_loss(schema::Loss::counters_full);
    const RecordId id = id_ == 0 ? 0 : add_record(Counter{.what = what, .thread = thread_, .site = id_, .key = key});
    if (id != 0) known = &record<Counter>(id);
    return record<Counter>(id);
}

}  // namespace parscope::runtime
