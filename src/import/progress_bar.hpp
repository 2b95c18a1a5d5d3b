// A bar on standard error, if that is a terminal and the work takes long enough to need one. It is wiped at the end.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace parscope::importing {

class ProgressBar {
public:
    // `doing` such as "Reading". `total` is in any unit.
    ProgressBar(std::string doing, uint64_t total);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    // Cheap enough for every event.
    void advance(uint64_t more = 1) { set(done_ + more); }
    void set(uint64_t done) {
        done_ = done;
        if (done_ >= next_look_) [[unlikely]]
            look();
    }

private:
    void look();

    std::string doing_;
    uint64_t total_;
    uint64_t done_ = 0;
    uint64_t next_look_;
    std::chrono::steady_clock::time_point next_drawing_;
    bool is_drawn_ = false;
};

}  // namespace parscope::importing
