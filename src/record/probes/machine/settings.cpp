#include "record/probes/machine/settings.hpp"

#include <strings.h>
#include <unistd.h>

#include <algorithm>

#include "record/runtime/series.hpp"
#include "schema/system.hpp"

namespace parscope::machine {
namespace {

using std::string_view;

// Variables with one prefix. Each is a word, NAME or NAME=DEFAULT. One without a default has none, or one that
// depends on the version or the machine.
struct Family {
    string_view source;
    string_view prefix;
    string_view variables;
};

constexpr Family families[] = {
    {"OpenMP", "OMP_",
     "NUM_THREADS PROC_BIND=false PLACES SCHEDULE DYNAMIC=false NESTED=false MAX_ACTIVE_LEVELS STACKSIZE WAIT_POLICY "
     "THREAD_LIMIT CANCELLATION=false MAX_TASK_PRIORITY=0 DEFAULT_DEVICE=0 TARGET_OFFLOAD=default ALLOCATOR NUM_TEAMS "
     "TEAMS_THREAD_LIMIT"},
    {"OpenMP", "GOMP_", "CPU_AFFINITY SPINCOUNT STACKSIZE"},
    {"OpenMP", "KMP_", "AFFINITY BLOCKTIME=200 HW_SUBSET LIBRARY=throughput STACKSIZE HOT_TEAMS_MAX_LEVEL=1"},
    {"BLAS", "OPENBLAS_", "NUM_THREADS CORETYPE MAIN_FREE=0 THREAD_TIMEOUT"},
    {"BLAS", "GOTO_", "NUM_THREADS"},
    {"BLAS", "MKL_",
     "NUM_THREADS DOMAIN_NUM_THREADS DYNAMIC=true CBWR ENABLE_INSTRUCTIONS THREADING_LAYER INTERFACE_LAYER "
     "DEBUG_CPU_TYPE VERBOSE=0"},
    {"BLAS", "BLIS_", "NUM_THREADS JC_NT IC_NT JR_NT IR_NT ARCH_TYPE"},
    {"BLAS", "FLEXI", "BLAS BLAS_NUM_THREADS"},
    {"BLAS", "NUMEXPR_", "NUM_THREADS MAX_THREADS"},
    {"MPI", "OMPI_MCA_",
     "pml btl mtl osc coll io fcoll fbtl fs sharedfp mpi_yield_when_idle=0 mpi_leave_pinned mpi_param_check "
     "hwloc_base_binding_policy rmaps_base_mapping_policy rmaps_base_ranking_policy rmaps_base_oversubscribe=0 "
     "btl_tcp_eager_limit=65536 btl_tcp_links=1 btl_vader_eager_limit=4096 btl_sm_eager_limit=4096 "
     "btl_vader_single_copy_mechanism btl_openib_eager_limit btl_openib_allow_ib smsc coll_hcoll_enable "
     "coll_ucc_enable coll_han_priority coll_tuned_use_dynamic_rules=0 coll_tuned_allreduce_algorithm=0 "
     "coll_tuned_alltoall_algorithm=0 coll_tuned_alltoallv_algorithm=0 coll_tuned_allgather_algorithm=0 "
     "coll_tuned_allgatherv_algorithm=0 coll_tuned_barrier_algorithm=0 coll_tuned_bcast_algorithm=0 "
     "coll_tuned_reduce_algorithm=0 io_ompio_num_aggregators=-1 io_ompio_bytes_per_agg io_ompio_cycle_buffer_size "
     "opal_cuda_support"},
    {"MPI", "PRTE_MCA_", "hwloc_default_binding_policy rmaps_default_mapping_policy"},
    {"MPI", "MPIR_CVAR_",
     "ASYNC_PROGRESS=0 NOLOCAL=0 ENABLE_GPU CH4_NUM_VCIS=1 ALLREDUCE_INTRA_ALGORITHM=auto BCAST_INTRA_ALGORITHM=auto "
     "ALLTOALL_INTRA_ALGORITHM=auto ALLGATHER_INTRA_ALGORITHM=auto REDUCE_INTRA_ALGORITHM=auto "
     "BARRIER_INTRA_ALGORITHM=auto ALLREDUCE_SHORT_MSG_SIZE=2048 BCAST_SHORT_MSG_SIZE=12288 CH3_EAGER_MAX_MSG_SIZE "
     "POLLS_BEFORE_YIELD"},
    {"MPI", "MPICH_",
     "ASYNC_PROGRESS=0 NOLOCAL=0 MAX_THREAD_SAFETY GPU_SUPPORT_ENABLED=0 RANK_REORDER_METHOD SMP_SINGLE_COPY_MODE "
     "OFI_NIC_POLICY COLL_OPT_OFF COLL_SYNC MPIIO_HINTS"},
    {"MPI", "I_MPI_",
     "FABRICS OFI_PROVIDER SHM PIN PIN_DOMAIN PIN_ORDER PIN_PROCESSOR_LIST ASYNC_PROGRESS=0 WAIT_MODE=0 SPIN_COUNT "
     "ADJUST_ALLREDUCE ADJUST_ALLTOALL ADJUST_BCAST ADJUST_BARRIER OFFLOAD=0 DEBUG=0"},
    {"MPI", "MV2_", "ENABLE_AFFINITY=1 CPU_MAPPING CPU_BINDING_POLICY IBA_EAGER_THRESHOLD USE_CUDA=0"},
    {"MPI", "UCX_", "TLS=all NET_DEVICES=all RNDV_THRESH=auto RNDV_SCHEME=auto MEMTYPE_CACHE MAX_RNDV_RAILS"},
    {"MPI", "FI_", "PROVIDER MR_CACHE_MONITOR CXI_RX_MATCH_MODE CXI_DEFAULT_CQ_SIZE CXI_RDZV_THRESHOLD"},
    {"MPI", "ROMIO_", "FSTYPE_FORCE"},
    {"GPU", "CUDA_", "VISIBLE_DEVICES LAUNCH_BLOCKING=0"},
    {"GPU", "ROCR_", "VISIBLE_DEVICES"},
    {"GPU", "HIP_", "VISIBLE_DEVICES"},
    {"libraries", "MALLOC_", "ARENA_MAX MMAP_THRESHOLD_ MMAP_MAX_=65536 TRIM_THRESHOLD_ TOP_PAD_ CHECK_ PERTURB_=0"},
    {"libraries", "GLIBC_", "TUNABLES"},
    {"libraries", "LD_", "LIBRARY_PATH"},
    {"libraries", "HDF5_", "USE_FILE_LOCKING"},
    {"libraries", "GFORTRAN_", "UNBUFFERED_ALL=n"},
    {"libraries", "FORT_", "BUFFERED=false"},
    {"scheduler", "SLURM_",
     "JOB_ID ARRAY_TASK_ID JOB_PARTITION JOB_NUM_NODES NTASKS NTASKS_PER_NODE CPUS_PER_TASK MEM_PER_NODE MEM_PER_CPU "
     "CPU_BIND_TYPE DISTRIBUTION HINT MPI_TYPE GPUS_PER_NODE GPUS_ON_NODE JOB_CPUS_PER_NODE CPUS_ON_NODE "
     "JOB_START_TIME JOB_ACCOUNT JOB_USER"},
    {"scheduler", "PBS_", "JOBID QUEUE NP NUM_NODES NUM_PPN WALLTIME ACCOUNT"},
    {"scheduler", "NCPU", "S"},
    {"scheduler", "FLUX_", "JOB_ID JOB_NNODES"},
    {"scheduler", "LSB_", "JOBID QUEUE DJOB_NUMPROC PROJECT_NAME"},
};

void record_if_known(const Family& family, string_view name, string_view value) {
    const size_t max_value_size = name.ends_with("PATH") ? 4096 : 256;
    const string_view ending{name.begin() + family.prefix.size(), name.end()};
    for (const char* word = family.variables.begin(); word < family.variables.end();) {
        const char* const end = std::find(word, family.variables.end(), ' ');
        const char* const equals = std::find(word, end, '=');
        if (string_view(word, equals) == ending) {
            const string_view usual{std::min(equals + 1, end), end};
            if (usual.size() != value.size() || strncasecmp(usual.data(), value.data(), value.size()) != 0)
                runtime::add_series<schema::Setting>(
                    {.labels = {.name = name,
                                .value = {value.data(), std::min(value.size(), max_value_size)},
                                .default_ = usual,
                                .source = family.source}});
            return;
        }
        word = end + 1;
    }
}

}  // namespace

void record_settings() {
    for (char** variable = environ; variable != nullptr && *variable != nullptr; variable++) {
        const string_view text = *variable;
        const size_t equals = text.find('=');
        if (equals == string_view::npos) continue;
        const string_view name{text.data(), equals};
        for (const Family& family : families)
            if (text[0] == family.prefix[0] && name.starts_with(family.prefix))
                record_if_known(family, name, {text.begin() + equals + 1, text.end()});
    }
}

}  // namespace parscope::machine
