#include "record/collector/proxy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

#include "record/channel/loadable.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/collector/linked_file.hpp"
#include "record/collector/nested.hpp"

namespace parscope::collector {
namespace {

using channel::ProxyCall;
using channel::ProxyTask;

void wake(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX); }

template <class Data>
Data data_of(const ProxyCall& call) {
    static_assert(sizeof(Data) <= sizeof call.data);
    Data data;
    memcpy(&data, call.data, sizeof data);
    return data;
}

// The process has seen that the file is there.
channel::Loadable examine(int pid, const std::string& path) {
    const std::string from_here = fmt::format("/proc/{}/{}/{}", pid, path.starts_with('/') ? "root" : "cwd", path);
    return access(from_here.c_str(), F_OK) == 0 ? channel::examine_program(AT_FDCWD, from_here.c_str(), true)
                                                : channel::Loadable::unreadable;
}

// The collector keeps half of its descriptors for its own work.
bool has_descriptors_to_spare() {
    rlimit limit{};
    const Descriptor lowest(dup(0));
    return lowest && getrlimit(RLIMIT_NOFILE, &limit) == 0 && static_cast<rlim_t>(*lowest) < limit.rlim_cur / 2;
}

}  // namespace

Proxy::Proxy(int pid, bool is_nested, const Mapping& mapping)
    : pid_(pid), is_nested_(is_nested), mapping_(mapping), calls_(mapping.header().proxy) {}

Proxy::~Proxy() {
    must_stop_ = true;
    calls_.asked++;
    wake(calls_.asked);
    if (server_.joinable()) server_.join();
    while (!events_.empty()) close_event(events_.begin()->first);
}

void Proxy::attend() {
    if (server_.joinable() || calls_.asked == 0) return;
    try {
        server_ = std::thread(&Proxy::serve, this);
    } catch (const std::system_error&) {
        return;  // the process gives up waiting
    }
}

// The process may have written anything into the word, so no wait is endless.
void Proxy::serve() {
    const timespec timeout{60, 0};
    calls_.is_served = 1;
    for (uint32_t seen = calls_.asked; !must_stop_; seen = calls_.asked) {
        for (ProxyCall& call : calls_.calls) {
            uint32_t state = call.state;
            if (state == ProxyCall::asked) {
                call.result = perform(call);
                if (call.state.compare_exchange_strong(state, ProxyCall::answered)) wake(call.state);
            }
            if (state != ProxyCall::abandoned) continue;
            // Its thread goes on as if the call had failed.
            if (call.task == ProxyTask::open_event || call.task == ProxyTask::close_event) close_event(call.thread);
            call.state = ProxyCall::idle;
        }
        syscall(SYS_futex, &calls_.asked, FUTEX_WAIT, seen, &timeout);
    }
}

int64_t Proxy::perform(ProxyCall& call) {
    const int thread = call.thread;
    switch (call.task) {
        case ProxyTask::open_event: return open_event(thread, data_of<channel::SignallingEvent>(call)) ? 0 : -1;
        case ProxyTask::close_event: close_event(thread); return 0;
        case ProxyTask::read_file: return read_file(thread, text_in(call.data), call.number, call.data);
        case ProxyTask::examine_program: return static_cast<int64_t>(examine(pid_, text_in(call.data)));
        case ProxyTask::bound_variable: {
            const auto bounds = variable_bounds(pid_, data_of<channel::LinkedFile>(call), call.number);
            if (bounds) memcpy(call.data, &*bounds, sizeof *bounds);
            return bounds ? 0 : -1;
        }
        case ProxyTask::find_kokkos: {
            const std::vector<uint64_t> found = find_kokkos(pid_, data_of<channel::LinkedFile>(call));
            const auto rest = std::as_bytes(std::span(found).subspan(std::min<size_t>(call.number, found.size())));
            std::copy_n(rest.begin(), std::min(rest.size(), sizeof call.data), reinterpret_cast<std::byte*>(call.data));
            return std::ssize(found);
        }
        case ProxyTask::start_counters: return start_counters(thread, data_of<channel::Offset>(call), call.number);
        case ProxyTask::place_counters:
        case ProxyTask::end_counters: break;
    }
    const std::lock_guard locked(countings_lock_);
    const auto found = countings_.find(thread);
    if (found == countings_.end()) return -1;
    if (call.task == ProxyTask::place_counters) {
        const auto records = data_of<std::array<channel::RecordId, channel::max_counters>>(call);
        found->second.records.assign(records.begin(), records.end());
    } else {
        publish(found->second);
        countings_.erase(found);
    }
    return 0;
}

// 0 unless it is one of the process's threads.
int Proxy::outer_id(int thread) {
    const auto if_there = [&](int id) { return id > 0 && syscall(SYS_tgkill, pid_, id, 0) == 0 ? id : 0; };
    if (!is_nested_) return if_there(thread);
    if (if_there(outer_ids_[thread]) == 0) outer_ids_ = outer_thread_ids(pid_);
    return if_there(outer_ids_[thread]);
}

bool Proxy::open_event(int thread, const channel::SignallingEvent& wanted) {
    close_event(thread);
    const int id = outer_id(thread);
    Descriptor event(id == 0 || !has_descriptors_to_spare() ? -1 : channel::open_event(wanted, id));
    return event && events_.emplace(thread, std::move(event)).second;
}

// A child of the collector's may have a copy of the descriptor.
void Proxy::close_event(int thread) {
    if (const auto node = events_.extract(thread)) ioctl(*node.mapped(), PERF_EVENT_IOC_DISABLE, 0);
}

int64_t Proxy::read_file(int thread, const std::string& name, uint64_t offset, std::span<char> piece) {
    constexpr size_t max_maps_bytes = size_t{16} << 20;
    if (name.find('/') != std::string::npos) return -1;
    std::string& text = texts_[thread];
    if (offset == 0)
        text = text_of(fmt::format("/proc/{}/task/{}/{}", pid_, outer_id(thread), name),
                       name == "maps" ? max_maps_bytes : 4096);
    const int64_t size = text.empty() || offset > text.size() ? -1 : text.copy(piece.data(), piece.size(), offset);
    if (size < std::ssize(piece)) texts_.erase(thread);
    return size;
}

int64_t Proxy::start_counters(int thread, channel::Offset formulas, uint64_t count) {
    const auto* first = mapping_.at<channel::Formula>(formulas, count);
    const int id = outer_id(thread);
    if (first == nullptr || count > channel::max_counters || id == 0 || !has_descriptors_to_spare()) return -1;
    CounterGroup group({first, count}, id);
    int64_t counted = 0;
    for (size_t place = 0; place < count; place++) counted |= int64_t{group.counts(place)} << place;
    const std::lock_guard locked(countings_lock_);
    if (counted != 0) countings_.insert_or_assign(thread, Counting{std::move(group), {}, std::vector<int64_t>(count)});
    return counted;
}

void Proxy::publish(Counting& counting) {
    if (counting.records.empty()) return;
    if (!counting.group.read()) {
        mapping_.header().losses[schema::Loss::counters_not_started] +=
            counting.records.size() - std::ranges::count(counting.records, 0);
        return counting.records.clear();
    }
    for (size_t place = 0; place < counting.published.size(); place++) {
        const std::optional<int64_t> value = counting.group.value(place);
        const channel::RecordId id = counting.records[place];
        // A difference of two events can fall.
        if (!value || *value <= counting.published[place] || id >= mapping_.records()) continue;
        std::atomic_ref(mapping_.record<channel::CounterRecord>(id).count) +=
            *value - std::exchange(counting.published[place], *value);
    }
}

void Proxy::publish_counters() {
    const std::lock_guard locked(countings_lock_);
    for (auto& [thread, counting] : countings_) publish(counting);
}

}  // namespace parscope::collector
