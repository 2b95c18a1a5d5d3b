// Tells the collector what it needs to name the code that the process has generated: copies of registered objects, and
// how long the perf map was at each moment. All but the first function may be called in a signal handler.
#pragma once

#include <link.h>

#include "record/channel/layout.hpp"
#include "record/runtime/linked_object.hpp"

namespace parscope::runtime {

// For each program and library, as it is loaded.
void look_for_compiler(const dl_phdr_info& loaded, const LinkedObject& object);

// For an address in `registered_module`, while its code is still there.
void share_registered_code(channel::CodeAddress address);

// For a sample's stack, in place of `share_module_of` for each frame.
void share_code_of(std::span<const channel::CodeAddress> frames, Ticks time);

// For code in no module that ran at `time`.
void note_perf_map(Ticks time);

}  // namespace parscope::runtime
