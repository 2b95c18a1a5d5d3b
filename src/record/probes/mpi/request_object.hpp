// Open MPI's MPI_Waitall and MPI_Testall have one loop for statuses and another for MPI_STATUSES_IGNORE, and each
// version's two report different errors. So these calls are never given statuses that the program did not give. The
// statuses are read from the library's request objects instead, to which its handles point.
#pragma once

#include "record/probes/mpi/status.hpp"

namespace parscope::mpi {

// Sets `abi.status_in_request`, if the null request shows the layout of Open MPI 3.1 to 6. After MPI_Init.
void find_request_layout();

[[gnu::always_inline]] inline Word status_in(Word request) { return request + abi.status_in_request; }

[[gnu::always_inline]] inline bool is_complete(Word request) {
    return status_field<Word>(status_in(request), abi.status_size) == 1;
}

// A freed request keeps its status until the library takes it from its pool again, which another thread may do at once.
// After this, its status is copied to the thread's scratch as it is freed. Returns false if that cannot be arranged.
bool copy_status_when_freed(Word request);

}  // namespace parscope::mpi
