/* The tool that ITT loads, so that no program finds its symbol in the preloaded library. By then foreign/itt.cpp has
   put its functions among those that stand for no tool. So ITT, and whoever asks it, concludes that there is none. */
#include "record/probes/regions/itt_module/itt_layout.h"

void __itt_api_init(struct IttState* state, int groups) {
    enum { collector_absent = 2, init_successful = 4 };
    (void)groups;
    for (const struct IttFunction* each = state->functions; each->name; each++) *each->pointer = each->without_tool;
    if (state->collection == init_successful) state->collection = collector_absent;
}
