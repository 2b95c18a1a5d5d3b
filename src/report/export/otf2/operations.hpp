// What OTF2 says of a collective operation and the log does not: its kind, and its bytes in each direction.
#pragma once

#include "import/builder/mpi_names.hpp"
#include "import/otf2/library.hpp"
#include "report/export/slices.hpp"

namespace parscope::exporting::otf2 {

using importing::Bytes;
using importing::Flow;

// For one process.
class Operations {
public:
    Operations(const model::Code& code, const model::Process& process);

    OTF2_CollectiveOp kind_at(SiteId site) { return at(site).kind; }
    bool has_root(SiteId site) { return at(site).flow == Flow::from_root || at(site).flow == Flow::to_root; }

    // The log has only the sum. Where the operation does not settle the split, that of the site's exact totals is used.
    Bytes split(SiteId number, const format::Part& part);

private:
    struct Site {
        bool is_known = false;
        OTF2_CollectiveOp kind = OTF2_COLLECTIVE_OP_BARRIER;
        Flow flow = Flow::among_all;
        Bytes exact;
        Bytes so_far;
    };

    Site& at(SiteId site);

    const model::Code& code_;
    std::unordered_map<SiteId, Site> sites_;
};

}  // namespace parscope::exporting::otf2
