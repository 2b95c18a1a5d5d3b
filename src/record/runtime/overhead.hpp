// Counts what measuring costs this process. All here is safe in a signal handler.
#pragma once

#include "record/runtime/series.hpp"
#include "schema/overhead.hpp"

namespace parscope::runtime {

[[gnu::visibility("hidden")]] constinit inline Series<schema::Overhead> overhead;

// Times the beginning or the end of a process or a thread. Of those that lie within each other, the outermost counts.
class SettingUp {
public:
    explicit SettingUp(Ticks since = ticks()) : since_(since) { depth_++; }
    SettingUp(const SettingUp&) = delete;
    SettingUp& operator=(const SettingUp&) = delete;

    ~SettingUp() {
        if (--depth_ == 0 && shared.base != nullptr) add_atomically(overhead->setting_up, ticks() - since_);
    }

    static bool is_under_way() { return depth_ != 0; }

private:
    [[gnu::visibility("hidden")]] static constinit inline thread_local unsigned depth_ = 0;

    Ticks since_;
};

}  // namespace parscope::runtime
