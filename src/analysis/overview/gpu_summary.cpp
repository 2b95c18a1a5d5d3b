// The table `gpu-summary`: how busy the job kept its GPUs, and how long its ranks were in CUDA.
#include "analysis/columns.hpp"
#include "analysis/gpu/devices.hpp"
#include "analysis/overview/tables.hpp"

namespace parscope::analysis::tables {

Table gpu_summary(const Query& query) {
    Table result{.columns = {count_column("gpus"),
                             {"model"},
                             {"busy_share", Unit::share, Combine::latest, "estimated"},
                             time_column("kernel_s"),
                             time_column("transfer_s"),
                             time_column("cuda_s"),
                             {"cuda_share", Unit::share},
                             time_column("synchronise_s"),
                             time_column("copy_s"),
                             time_column("launch_s"),
                             time_column("memory_s"),
                             flag_column("estimated")}};
    GpuUse all;
    double busy = 0;
    double open = 0;
    int64_t gpus = 0;
    bool is_estimated = false;
    std::set<std::string> models;
    for (const Gpu& gpu : gpus_of(query)) {
        const GpuUse use = gpu.use();
        if (use.workers == 0) continue;
        all.add(use);
        busy += use.busy();
        open += use.time();
        gpus++;
        is_estimated |= use.is_estimated();
        models.insert(gpu.described != nullptr ? gpu.described->model : "");
    }
    if (open <= 0) {
        result.note = why_no_gpu_rows(query, "No GPU has had any work.");
        return result;
    }
    // Of the threads that stand for the ranks, in their lives.
    std::map<std::string, double> by_kind;
    double lives = 0;
    double in_cuda = 0;
    for (const RankTime& rank : query.rank_times()) {
        lives += seconds(rank.process->life().length());
        for (const auto& call : rank.process->metrics<schema::GpuCall>()) {
            if (call.thread != rank.thread) continue;
            by_kind[call.kind] += seconds(call.time);
            in_cuda += seconds(call.time);
        }
    }
    result.rows = {{gpus, only_if(models.size() == 1, text_or_null(*models.begin())), busy / open, all.kernel_time,
                    all.transfer_time, in_cuda, share_of(in_cuda, lives), by_kind["synchronise"], by_kind["copy"],
                    by_kind["launch"], by_kind["memory"], is_estimated}};
    return result;
}

constexpr table::TableMeaning about_gpu_summary{
    .rows = "One row, over the GPUs that had work.",
    .columns = {
        {"gpus", "count", "The GPUs that had work."},
        {"model", "text", "Their model. It is null if they differ."},
        {"busy_share", "share", "The share of their time in which any of the job's kernels, copies or memsets ran."},
        {"kernel_s", "seconds", "The time of all kernels, on the devices."},
        {"transfer_s", "seconds", "The time of all copies, on the devices."},
        {"cuda_s", "seconds", "The time in calls of CUDA, of the threads that stand for the ranks."},
        {"cuda_share", "share", "`cuda_s` as a share of those ranks' lives."},
        {"synchronise_s", "seconds", "The part of `cuda_s` in calls that wait for the device."},
        {"copy_s", "seconds", "The part in calls that copy."},
        {"launch_s", "seconds", "The part in launching kernels."},
        {"memory_s", "seconds", "The part in allocating and freeing."},
        {"estimated", "flag", "`busy_share` is an estimate, because processes share a GPU or records are missing."}}};

const DeclaredTable gpu_summary_table({.name = "gpu-summary",
                                       .description = "How busy all the GPUs were, and the ranks' time in CUDA",
                                       .about = about_gpu_summary,
                                       .make = gpu_summary,
                                       .on_page = {Page::gpus},
                                       .probe = schema::Probe::cuda});

}  // namespace parscope::analysis::tables
