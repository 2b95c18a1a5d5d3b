// Makes the calls of record/channel/proxy.hpp for one process, on a thread of its own, since a thread of the program
// waits.
#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "error/descriptor.hpp"
#include "record/collector/counter_group.hpp"
#include "record/collector/mapping.hpp"

namespace parscope::collector {

class Proxy {
public:
    // The mapping must outlive this. `is_nested` if the process is in a PID namespace below the collector's.
    Proxy(int pid, bool is_nested, const Mapping& mapping);
    Proxy(const Proxy&) = delete;
    Proxy& operator=(const Proxy&) = delete;
    ~Proxy();

    // Starts the thread, if the process has begun to ask. Most never do.
    void attend();

    // Brings the counts in the process's records up to date. It may have ended.
    void publish_counters();

private:
    struct Counting {
        CounterGroup group;
        std::vector<channel::RecordId> records;
        std::vector<int64_t> published;
    };

    void serve();
    int64_t perform(channel::ProxyCall& call);
    int outer_id(int thread);
    bool open_event(int thread, const channel::SignallingEvent& wanted);
    void close_event(int thread);
    int64_t read_file(int thread, const std::string& name, uint64_t offset, std::span<char> piece);
    int64_t start_counters(int thread, channel::Offset formulas, uint64_t count);
    void publish(Counting& counting);

    int pid_;
    bool is_nested_;
    const Mapping& mapping_;
    channel::ProxyCalls& calls_;

    // These go by the ids that the process knows.
    std::map<int, int> outer_ids_;
    std::map<int, Descriptor> events_;
    std::map<int, std::string> texts_;  // of files that are half read
    std::map<int, Counting> countings_;
    std::mutex countings_lock_;

    std::atomic<bool> must_stop_ = false;
    std::thread server_;
};

}  // namespace parscope::collector
