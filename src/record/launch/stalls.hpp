// A run's file system may stop answering at any time, and the job must neither wait for it nor end differently.
#pragma once

#include <functional>
#include <future>

#include "record/launch/unmeasurable.hpp"
#include "store/format/folder.hpp"

namespace parscope::launch {

// On a thread that takes no signals, and that nothing waits for.
std::future<std::string> in_background(std::function<std::string()> work);

// Before the job. It throws Unmeasurable if the work stalls, which then goes on and so must own what it uses.
std::string unless_stalled(const format::Path& folder, std::function<std::string()> work);

// After the job. The work is done in a child process, whose standard error is passed on. If that stalls it is left
// behind, holding nothing that a launcher or a shell waits for. The user is told of any failure.
// False if it has stalled.
bool finish_in_subprocess(const format::Path& run, const std::function<void()>& work);

}  // namespace parscope::launch
