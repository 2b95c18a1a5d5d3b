// A thread's calls and spans as other tools want them: by their starts, and strictly nested. The run has them by their
// ends, and they may overlap.
#pragma once

#include "analysis/spans.hpp"
#include "import/builder/builder.hpp"
#include "import/progress_bar.hpp"
#include "report/export/traces.hpp"
#include "schema/gpu.hpp"
#include "schema/losses.hpp"
#include "store/model/streams.hpp"

namespace parscope::exporting {

struct Slice {
    // The last is no slice of its own. It says that the call around it posted the receive whose request is `value`.
    enum Kind : uint8_t { span, skipped, polls, call, posting };

    Kind kind = call;
    Nanoseconds start = 0;  // on the job's clock
    Nanoseconds end = 0;
    Nanoseconds busy = 0;  // inside MPI
    SiteId site = 0;
    uint32_t span_kind = 0;
    uint64_t value = 0;  // a span's own, or how many calls
    const model::Series* series = nullptr;
    std::span<const format::Part> parts;
    uint64_t first_request = 0;  // part k's receive has this plus k, if an earlier call posted it

    bool is_on_gpu() const { return kind == span && series->is<schema::Kernel, schema::GpuTransfer>(); }
    bool is_summed() const { return kind == skipped || kind == polls; }
    bool was_posted(const format::Part& part) const {
        return part.kind == schema::PartKind::receive && part.posted < start;
    }
};

// Lane 0 has all calls. A span that would overlap something there goes into a further lane.
class SliceVisitor {
public:
    virtual ~SliceVisitor() = default;
    virtual void begin(size_t lane, const Slice& slice) = 0;

    // It may have been cut short since it began. Then the rest follows as another slice.
    virtual void end(size_t lane, const Slice& slice) = 0;

    // Inside the innermost slice of lane 0.
    virtual void post_receive(Nanoseconds /*time*/, uint64_t /*request*/) {}
};

// A thread, or one of a GPU's streams.
struct Strand {
    const model::Process& process;
    const model::Thread& thread;
    const model::Row<schema::GpuStream>* stream = nullptr;

    bool is_main() const { return thread.facts.number == 0 && stream == nullptr; }
    std::string name(size_t lane) const;
};

// Those that have a row in a trace.
std::vector<Strand> strands_of(const model::Process& process);

// The processes and the time that a trace covers.
class TraceScope {
public:
    // Throws if those processes logged nothing.
    explicit TraceScope(const analysis::Query& query);

    // Since the trace's start, which is the job's unless a clock was set back beyond that.
    Nanoseconds time(const model::Process& process, Nanoseconds own) const {
        return std::max<Nanoseconds>(aligned(process, own) - origin, 0);
    }

    // "rank 3", with its world or its own name where those tell it apart.
    std::string name_of(const model::Process& process) const;

    analysis::SpanName name_of(const model::Series& series, uint32_t kind) const {
        return span_name(run, hierarchy_, series, kind);
    }

    void visit(const Strand& strand, SliceVisitor& visitor);

    // The sum over its processes.
    uint64_t lost(schema::Loss loss) const;

    // What the user should know about what has been visited.
    std::vector<std::string> notes() const;

    const model::Run& run;
    std::vector<const model::Process*> processes;  // by world and rank
    Nanoseconds origin = 0;

private:
    Nanoseconds aligned(const model::Process& process, Nanoseconds own) const {
        return shifts_[process.segment->node_number](own);
    }

    std::vector<analysis::Shift> shifts_;
    analysis::Hierarchy hierarchy_;
    std::optional<importing::ProgressBar> progress_;
    uint64_t calls_ = 0;
    uint64_t skipped_calls_ = 0;
    uint64_t crowded_spans_ = 0;
    uint64_t damaged_blocks_ = 0;
};

}  // namespace parscope::exporting
