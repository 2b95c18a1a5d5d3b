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

// A table of the rows of one type. `row_of` gives `columns`, or nothing to leave one out, and the site's follow them.
template <class Record, class RowOf>
Table by_gpu_site(const Query& query, std::vector<Column> columns, const std::string& order, const char* if_empty,
                  RowOf row_of) {
    const model::Code& code = query.run().code;
    columns.insert(columns.end(), {{"caller"}, {"file"}, id_column("line")});
    table::Grouping grouping = query.grouping(std::move(columns));
    for (const Process* process : query.processes()) {
        const GpuSites sites(code, *process);
        for (const auto& series : process->metrics<Record>()) {
            Row row = row_of(*process, series);
            if (row.empty()) continue;
            if (const model::Place* place = sites.of(series)) {
                row.insert(row.end(), {code.name_of(place->function), text_or_null(code.files[place->file]),
                                       line_or_null(place->line)});
            } else {
                row.resize(row.size() + 3);
            }
            grouping.add(query.where(*process, series.thread), std::move(row));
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

// So that the greatest is that of the longest launch. `format_launch` takes it apart.
Value with_length(int64_t longest, int64_t x, int64_t y, int64_t z) {
    return fmt::format("{:020}{}x{}x{}", longest, x, y, z);
}

// "128x4" from that.
Value format_launch(const Value& value) {
    std::string words = table::text_in(value).substr(20);
    while (words.ends_with("x1")) words.resize(words.size() - 2);
    return words;
}

}  // namespace

Table kernels(const Query& query) {
    std::map<std::string, std::string> signatures;
    Table result = by_gpu_site<schema::Kernel>(
        query,
        {{"name"},
         hidden({"signature"}),
         count_column("calls"),
         time_column("time_s"),
         time_column("each_s"),
         hidden(greatest_column("longest_s", Unit::seconds)),
         greatest_column("grid", Unit::text),
         greatest_column("block", Unit::text),
         hidden(least_column("least_blocks", Unit::count)),
         hidden(greatest_column("most_blocks", Unit::count)),
         hidden(greatest_column("registers", Unit::count)),
         hidden(greatest_column("shared_bytes", Unit::bytes)),
         hidden(count_column("in_graphs")),
         hidden(least_column("first_s", Unit::seconds))},
        "time_s", "No kernel has run.", [&](const Process&, const auto& kernel) {
            if (kernel.calls == 0) return Row();
            const auto [signature, is_new] = signatures.try_emplace(kernel.symbol);
            if (is_new) signature->second = signature_of(signature->first);
            return Row{work_name(kernel),
                       signature->second,
                       kernel.calls,
                       seconds(kernel.time),
                       null,
                       seconds(kernel.longest),
                       with_length(kernel.longest, kernel.grid_x, kernel.grid_y, kernel.grid_z),
                       with_length(kernel.longest, kernel.block_x, kernel.block_y, kernel.block_z),
                       kernel.least_blocks,
                       kernel.most_blocks,
                       kernel.registers,
                       kernel.shared,
                       kernel.in_graphs,
                       seconds(kernel.first.value_or(0))};
        });
    for (Row& row : result.rows) {
        const auto at = [&](const char* column) -> Value& { return row[result.position(column)]; };
        at("each_s") = number_in(at("time_s")) / number_in(at("calls"));
        at("grid") = format_launch(at("grid"));
        at("block") = format_launch(at("block"));
    }
    result.columns[result.position("grid")].note = "`grid` and `block` are those of the longest launch.";
    return result;
}

Table gpu_transfers(const Query& query) {
    Table result = by_gpu_site<schema::GpuTransfer>(
        query,
        {{"direction"},
         {"memory"},
         count_column("calls"),
         bytes_column("size_bytes"),
         time_column("time_s"),
         bytes_column("bytes_per_s")},
        "time_s", "Nothing has been copied.", [](const Process&, const auto& transfer) {
            if (transfer.calls == 0) return Row();
            return Row{transfer.name,  text_or_null(transfer.memory), transfer.calls,
                       transfer.bytes, seconds(transfer.time),        null};
        });
    for (Row& row : result.rows)
        if (const double time = number_in(row[result.position("time_s")]); time > 0)
            row[result.position("bytes_per_s")] = integer(number_in(row[result.position("size_bytes")]) / time);
    return result;
}

// As with MPI, a call in progress adds its time and is not counted.
Table gpu_calls(const Query& query) {
    return by_gpu_site<schema::GpuCall>(
        query,
        {{"function"},
         {"kind"},
         count_column("calls"),
         time_column("time_s"),
         hidden(least_column("first_s", Unit::seconds)),
         flag_column("is_active")},
        "time_s", "No call of CUDA has been made.", [](const Process& process, const auto& call) {
            const auto since = call.is_current ? call.since : std::nullopt;
            const Nanoseconds time = with_open_calls(process, call.time, call.before().since, since);
            if (call.calls == 0 && !since) return Row();
            return Row{call.function,    call.kind, call.calls, seconds(time), seconds(call.first.value_or(0)),
                       since.has_value()};
        });
}

Table gpu_memory(const Query& query) {
    Table result = by_gpu_site<schema::GpuMemory>(query,
                                                  {{"function"},
                                                   count_column("allocations"),
                                                   count_column("frees"),
                                                   bytes_column("allocated_bytes"),
                                                   bytes_column("live_bytes"),
                                                   bytes_column("peak_bytes")},
                                                  "peak_bytes", "No device memory has been allocated.",
                                                  [](const Process&, const model::Row<schema::GpuMemory>& memory) {
                                                      const auto* call = memory.parent_as<schema::GpuCall>();
                                                      return Row{call != nullptr ? Value(call->function) : Value(),
                                                                 memory.allocations,
                                                                 memory.frees,
                                                                 memory.allocated,
                                                                 memory.live,
                                                                 memory.peak};
                                                  });
    result.columns[result.position("peak_bytes")].note =
        "A site's peak is summed over its callers, threads and ranks, whose peaks may have come at different times.";
    return result;
}

constexpr table::ColumnMeaning gpu_site[] = {{"caller", "text",
                                              "The call site: the innermost function that is not NVIDIA's, nor "
                                              "Thrust's, Kokkos's, RAJA's or an offloading runtime's."},
                                             meanings::file,
                                             meanings::line};

constexpr table::TableMeaning about_kernels{
    .rows = "A row for each kernel and call site. A graph's kernels belong to the call that launched the graph.",
    .columns = {{"name", "text", "The kernel."},
                {"signature", "text", "Its whole name, with its parameters."},
                {"calls", "count", "Its launches."},
                {"in_graphs", "count", "Those that were a part of a CUDA graph."},
                {"time_s", "seconds", "Their time on the device."},
                {"each_s", "seconds", "The mean time of one."},
                {"longest_s", "seconds", "The time of the longest."},
                {"grid", "text", "The grid of the longest launch, in blocks, such as `4x2`."},
                {"block", "text", "The block of that launch, in threads."},
                {"least_blocks", "count", "The fewest blocks of any launch."},
                {"most_blocks", "count", "The most blocks of any launch."},
                {"registers", "count", "The registers of each thread."},
                {"shared_bytes", "bytes", "The shared memory of each block."},
                meanings::first_s},
    .shared = gpu_site};

constexpr table::TableMeaning about_gpu_transfers{
    .rows = "A row for each direction of copying, kind of memory and call site.",
    .columns =
        {{"direction", "text",
          "Where the data went, such as `host to device`, or `memset` for calls that filled memory."},
         {"memory", "text",
          "The kind of the host's memory: `pageable`, `pinned` or `managed`. It is null if the host has no part in "
          "it."},
         {"calls", "count", "The copies. Those that CUDA joins in a batch count one by one."},
         {"size_bytes", "bytes", "Their bytes in all."},
         {"time_s", "seconds", "Their time on the device."},
         {"bytes_per_s", "bytes/s", "Their bandwidth: `size_bytes` ÷ `time_s`."}},
    .shared = gpu_site};

constexpr table::TableMeaning about_gpu_calls{
    .rows = "A row for each function of CUDA and call site.",
    .columns = {{"function", "text", "The function of CUDA."},
                {"kind", "text", "What it does: `synchronise`, `copy`, `launch` or `memory`."},
                {"calls", "count", "The calls that have returned."},
                {"time_s", "seconds", "The host's time in them, with a call in progress."},
                meanings::first_s,
                {"is_active", "flag", "A call is in progress, or was when the job was killed."}},
    .shared = gpu_site};

constexpr table::TableMeaning about_gpu_memory{
    .rows =
        "A row for each call site that allocates device memory: by `cudaMalloc`, its managed, pitched and "
        "stream-ordered forms, the driver's equivalents, or `cuMemCreate`. A framework that keeps a pool shows the "
        "pool. CUDA's arrays and static variables are not counted.",
    .columns = {{"function", "text", "The function of CUDA."},
                {"allocations", "count", "The blocks that were allocated there."},
                {"frees", "count", "Those of them that have been freed."},
                {"allocated_bytes", "bytes", "The bytes that were asked for in all."},
                {"live_bytes", "bytes", "Those that have not been freed."},
                {"peak_bytes", "bytes",
                 "The peak of that. It is summed over callers, threads and ranks, whose peaks may have come at "
                 "different times."}},
    .shared = gpu_site};

const DeclaredTable kernels_table({.name = "kernels",
                                   .description = "Calls and time on the GPU of each kernel, by call site",
                                   .about = about_kernels,
                                   .make = kernels,
                                   .takes_by = true,
                                   .on_page = {.page = Page::gpus, .length = Length::whole},
                                   .gauges = {"name", "time_s,calls", Gauges::top_rows},
                                   .probe = schema::Probe::cuda});

const DeclaredTable gpu_transfers_table({.name = "gpu-transfers",
                                         .description = "Copies to, from and between GPUs, with their rates",
                                         .about = about_gpu_transfers,
                                         .make = gpu_transfers,
                                         .takes_by = true,
                                         .on_page = {Page::gpus},
                                         .probe = schema::Probe::cuda});

const DeclaredTable gpu_calls_table(
    {.name = "gpu-calls",
     .description = "The host's time in CUDA: synchronising, copying, launching, allocating",
     .about = about_gpu_calls,
     .make = gpu_calls,
     .takes_by = true,
     .on_page = {.page = Page::gpus, .length = Length::whole},
     .probe = schema::Probe::cuda});

const DeclaredTable gpu_memory_table({.name = "gpu-memory",
                                      .description = "Device memory by call site, live and at its peak",
                                      .about = about_gpu_memory,
                                      .make = gpu_memory,
                                      .takes_by = true,
                                      .on_page = {Page::gpus},
                                      .probe = schema::Probe::cuda});

}  // namespace parscope::analysis::tables
