#include "record/symbols/thread_snapshot.hpp"

#include <cerrno>

namespace parscope::symbols {

ThreadSnapshot take_snapshot(pid_t /*pid*/, pid_t /*tid*/, const Mappings& /*mappings*/) {
    return {{}, {}, ENOSYS, "the stacks of a running process can be taken only on x86-64"};
}

}  // namespace parscope::symbols
