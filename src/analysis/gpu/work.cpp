// The tables `kernels`, `gpu-transfers`, `gpu-calls` and `gpu-memory`.
#include <cxxabi.h>
#include <fmt/core.h>

#include <memory>

#include "analysis/columns.hpp"
#include "analysis/gpu/devices.hpp"
#include "analysis/gpu/sites.hpp"
#include "analysis/gpu/tables.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"

namespace parscope::analysis::tables {
namespace {

// A table of one subject's entries. `row_of` gives `columns`, or nothing to leave one out, and the site's follow them.
template <class RowOf>
Table by_gpu_site(const Query& query, const char* subject, std::vector<Column> columns, const std::string& order,
                  const char* if_empty, RowOf row_of) {
    const model::Code& code = query.run().code;
    columns.insert(columns.end(), {{"caller"}, {"file"}, id_column("line")});
    table::Grouping grouping = query.grouping(std::move(columns));
    for (const Process* process : query.processes()) {
        const GpuSites sites(code, process->ledger);
        for (const model::Entry* entry : process->ledger.of(subject)) {
            Row row = row_of(*process, *entry);
            if (row.empty()) continue;
            if (const model::Place* place = sites.of(*entry)) {
                row.insert(row.end(), {code.name_of(place->function), text_or_null(code.files[place->file]),
                                       line_or_null(place->line)});
            } else {
                row.resize(row.size() + 3);
            }
            grouping.add(query.where(*process, entry->thread), std::move(row));
        }
    }
    Table result = grouping.finish({{order, true}});
    if (result.rows.empty()) result.note = why_no_gpu_rows(query, if_empty);
    return result;
}

std::string signature_of(const std::string& symbol) {
    if (!symbol.starts_with("_Z")) return symbol;
    const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                      free);
    return text ? text.get() : symbol;
}

// So that the greatest is that of the longest launch. `launch_words` takes it apart.
Value with_length(const model::Entry& kernel, const std::string& figure) {
    return fmt::format("{:020.0f}{:.0f}x{:.0f}x{:.0f}", kernel["longest"], kernel[figure + "_x"], kernel[figure + "_y"],
                       kernel[figure + "_z"]);
}

// "128x4" from that.
Value launch_words(const Value& value) {
    std::string words = table::text_in(value).substr(20);
    while (words.ends_with("x1")) words.resize(words.size() - 2);
    return words;
}

}  // namespace

Table kernels(const Query& query) {
    std::map<std::string, std::string> signatures;
    // The least of a column is the greatest of its negatives.
    Table result = by_gpu_site(query, "kernel",
                               {{"name"},
                                hidden({"signature"}),
                                count_column("calls"),
                                time_column("time_s"),
                                time_column("each_s"),
                                hidden(greatest_column("longest_s", Unit::seconds)),
                                greatest_column("grid", Unit::text),
                                greatest_column("block", Unit::text),
                                hidden(greatest_column("least_blocks", Unit::count)),
                                hidden(greatest_column("most_blocks", Unit::count)),
                                hidden(greatest_column("registers", Unit::count)),
                                hidden(greatest_column("shared_bytes", Unit::bytes)),
                                hidden(count_column("in_graphs")),
                                hidden(greatest_column("first_s", Unit::seconds))},
                               "time_s", "No kernel has run.", [&](const Process&, const model::Entry& kernel) {
                                   if (kernel["calls"] == 0) return Row();
                                   const auto [signature, is_new] = signatures.try_emplace(kernel.text("symbol"));
                                   if (is_new) signature->second = signature_of(signature->first);
                                   return Row{work_name(kernel),
                                              signature->second,
                                              integer(kernel["calls"]),
                                              kernel["time"] / 1e9,
                                              null,
                                              kernel["longest"] / 1e9,
                                              with_length(kernel, "grid"),
                                              with_length(kernel, "block"),
                                              integer(-kernel["least_blocks"]),
                                              integer(kernel["most_blocks"]),
                                              integer(kernel["registers"]),
                                              integer(kernel["shared"]),
                                              integer(kernel["in_graphs"]),
                                              -seconds(kernel.moment("first").value_or(0))};
                               });
    for (Row& row : result.rows) {
        const auto at = [&](const char* column) -> Value& { return row[result.position(column)]; };
        at("each_s") = number_in(at("time_s")) / number_in(at("calls"));
        at("grid") = launch_words(at("grid"));
        at("block") = launch_words(at("block"));
        at("least_blocks") = integer(-number_in(at("least_blocks")));
        at("first_s") = -number_in(at("first_s"));
    }
    result.columns[result.position("grid")].note = "`grid` and `block` are those of the longest launch.";
    return result;
}

Table gpu_transfers(const Query& query) {
    Table result = by_gpu_site(query, "gpu-transfer",
                               {{"direction"},
                                {"memory"},
                                count_column("calls"),
                                bytes_column("size_bytes"),
                                time_column("time_s"),
                                bytes_column("bytes_per_s")},
                               "time_s", "Nothing has been copied.", [](const Process&, const model::Entry& transfer) {
                                   if (transfer["calls"] == 0) return Row();
                                   return Row{transfer.text("name"),      text_or_null(transfer.text("memory")),
                                              integer(transfer["calls"]), integer(transfer["bytes"]),
                                              transfer["time"] / 1e9,     null};
                               });
    for (Row& row : result.rows)
        if (const double time = number_in(row[result.position("time_s")]); time > 0)
            row[result.position("bytes_per_s")] = integer(number_in(row[result.position("size_bytes")]) / time);
    return result;
}

// As with MPI, a call in progress adds its time and is not counted.
Table gpu_calls(const Query& query) {
    Table result =
        by_gpu_site(query, "gpu-call",
                    {{"function"},
                     {"kind"},
                     count_column("calls"),
                     time_column("time_s"),
                     hidden(greatest_column("first_s", Unit::seconds)),
                     flag_column("is_active")},
                    "time_s", "No call of CUDA has been made.", [](const Process& process, const model::Entry& call) {
                        const Range life = process.life();
                        const auto since = call.is_current ? call.moment("since") : std::nullopt;
                        const auto earlier = call.before.moment("since");
                        const double time =
                            call["time"] + static_cast<double>(Range{since.value_or(life.to), life.to}.length() -
                                                               Range{earlier.value_or(life.from), life.from}.length());
                        if (call["calls"] == 0 && !since) return Row();
                        return Row{call.text("function"),
                                   call.text("kind"),
                                   integer(call["calls"]),
                                   std::max(time, 0.0) / 1e9,
                                   -seconds(call.moment("first").value_or(0)),
                                   since.has_value()};
                    });
    for (Row& row : result.rows) row[result.position("first_s")] = -number_in(row[result.position("first_s")]);
    return result;
}

Table gpu_memory(const Query& query) {
    Table result = by_gpu_site(query, "gpu-memory",
                               {{"function"},
                                count_column("allocations"),
                                count_column("frees"),
                                bytes_column("allocated_bytes"),
                                bytes_column("live_bytes"),
                                bytes_column("peak_bytes")},
                               "peak_bytes", "No device memory has been allocated.",
                               [](const Process& process, const model::Entry& account) {
                                   const model::Entry* call = process.ledger.find(account.parent);
                                   return Row{call != nullptr ? Value(call->text("function")) : Value(),
                                              integer(account["allocations"]),
                                              integer(account["frees"]),
                                              integer(account["allocated"]),
                                              integer(account["live"]),
                                              integer(account["peak"])};
                               });
    result.columns[result.position("peak_bytes")].note =
        "A site's peak is summed over its callers, threads and ranks, whose peaks may have come at different times.";
    return result;
}

const DeclaredTable kernels_table({.name = "kernels",
                                   .description = "Calls and time on the GPU of each kernel, by call site",
                                   .make = kernels,
                                   .takes_by = true,
                                   .on_page = {.page = Page::gpus, .length = Length::whole},
                                   .gauges = {"name", "time_s,calls", Gauges::top_rows}});

const DeclaredTable gpu_transfers_table({.name = "gpu-transfers",
                                         .description = "Copies to, from and between GPUs, with their rates",
                                         .make = gpu_transfers,
                                         .takes_by = true,
                                         .on_page = {Page::gpus}});

const DeclaredTable gpu_calls_table(
    {.name = "gpu-calls",
     .description = "The host's time in CUDA: synchronising, copying, launching, allocating",
     .make = gpu_calls,
     .takes_by = true,
     .on_page = {.page = Page::gpus, .length = Length::whole}});

const DeclaredTable gpu_memory_table({.name = "gpu-memory",
                                      .description = "Device memory by call site, live and at its peak",
                                      .make = gpu_memory,
                                      .takes_by = true,
                                      .on_page = {Page::gpus}});

}  // namespace parscope::analysis::tables
