// The table `file-calls`.
#include "analysis/io/use.hpp"

namespace parscope::analysis::tables {
namespace {

// Finds the logged MPI call around each of a thread's spans, which come in the order of their ends.
class EnclosingCalls {
public:
    EnclosingCalls(const Process& process, const model::Thread& thread)
        : calls_(process, thread, process.segment->range), has_call_(calls_.next()) {}

    const format::Event* around(const format::Span& span) {
        while (has_call_ && calls_.event.end < span.end) has_call_ = calls_.next();
        const format::Event& call = calls_.event;
        return has_call_ && call.kind == schema::EventKind::call && call.start < span.end ? &call : nullptr;
    }

private:
    model::EventStream calls_;
    bool has_call_;
};

}  // namespace

Table file_calls(const Query& query) {
    const Run& run = query.run();
    const std::vector<Shift>& shifts = query.analysis.shifts();
    Table result{.columns = {world_column(run),
                             id_column("rank"),
                             id_column("thread"),
                             {"call"},
                             {"path"},
                             time_column("start_s"),
                             time_column("end_s"),
                             time_column("time_s"),
                             bytes_column("size_bytes"),
                             {"inside"},
                             time_column("inside_start_s")},
                 .order = {{"start_s"}, {"rank"}},
                 .note = run.job.budget == 0 ? "" : "Only with --trace is every call sure to be here."};
    for (const Process* process : query.processes()) {
        const Shift& shift = shifts[process->segment->node_number];
        for (const auto& numbered : process->threads) {
            if (numbered.second.spans.empty()) continue;
            EnclosingCalls calls(*process, numbered.second);
            model::for_each_span(
                *process, numbered.second, process->segment->range,
                [&](const model::Series& series, const format::Span& span) {
                    const auto* file = series.as<schema::File>();
                    if (file == nullptr) return;
                    const auto call = static_cast<schema::File::Span>(span.kind);
                    const bool moves_data = call == schema::File::Span::read || call == schema::File::Span::write;
                    const format::Event* inside = calls.around(span);
                    add_logged_row(
                        query, result, "file-calls",
                        {integer_or_null(process->world), integer_or_null(process->rank), integer(numbered.first),
                         file->name_of_span(span.kind), io::Use{*process, *file}.name(), seconds(shift(span.start)),
                         seconds(shift(span.end)), seconds(span.end - span.start),
                         moves_data ? integer(span.value) : Value(),
                         inside != nullptr ? Value(run.code.sites[inside->site].function) : Value(),
                         inside != nullptr ? Value(seconds(shift(inside->start))) : Value()});
                });
        }
    }
    return result;
}

constexpr table::TableMeaning about_file_calls{
    .rows = "A row for each file call in the log, up to a million. Only with `--trace` is every call sure to be there.",
    .columns = {meanings::world,
                meanings::rank,
                meanings::thread,
                {"call", "text", "What the call did, such as `read` or `write`."},
                {"path", "text", "The file, as in the table `files`."},
                {"start_s", "seconds", "When it began, on the aligned clocks."},
                {"end_s", "seconds", "When it returned."},
                {"time_s", "seconds", "How long it took."},
                {"size_bytes", "bytes", "The bytes that it read or wrote. It is null for other calls."},
                {"inside", "text", "The MPI call that it was made in, if any."},
                {"inside_start_s", "seconds", "When that call began."}}};

const DeclaredTable file_calls_table({.name = "file-calls",
                                      .description = "Single file calls, and the MPI-IO calls that they are inside",
                                      .about = about_file_calls,
                                      .make = file_calls,
                                      .basis = Basis::clocks,
                                      .on_page = {Page::timeline},
                                      .probe = schema::Probe::io});

}  // namespace parscope::analysis::tables
