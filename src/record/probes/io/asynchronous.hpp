// POSIX AIO. The transfers are made by threads of libc that cannot be seen, so a request is timed from its submission
// until the program learns that it is complete. Time in which several are under way counts once.
#pragma once

namespace parscope::io {

// In a forked child, which inherits none.
void forget_requests();

}  // namespace parscope::io
