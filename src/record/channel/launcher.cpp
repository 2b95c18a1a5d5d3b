#include "record/channel/launcher.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "record/channel/ancestors.hpp"
#include "record/channel/hash.hpp"
#include "record/channel/hydra.hpp"
#include "record/channel/settings.hpp"
#include "record/channel/socket_address.hpp"

namespace parscope::channel {
namespace {

// Who sets which variables.
struct Launcher {
    const char* rank;
    const char* size;
    const char* sign;                 // without it, `rank` is another's
    std::array<const char*, 4> name;  // of the job; without the first there is none
    bool name_repeats;                // in a later job
};

constexpr Launcher torchrun{
    "RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID", {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"}, true};
// Open MPI 4's namespace repeats between launches, and its random key between a job and those that it spawns.
constexpr Launcher open_mpi{"OMPI_COMM_WORLD_RANK",
                            "OMPI_COMM_WORLD_SIZE",
                            nullptr,
                            {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_ess_base_jobid"}};
constexpr Launcher mpirun_rsh{"MV2_COMM_WORLD_RANK",
                              "MV2_COMM_WORLD_SIZE",
                              nullptr,
                              {"MPIRUN_ID", "MPISPAWN_MPIRUN_HOST", "MPISPAWN_CHECKIN_PORT"},
                              true};
constexpr Launcher pmi_by_port{"PMI_ID", nullptr, "PMI_PORT", {"I_MPI_HYDRA_UUID"}};
constexpr Launcher pmi{"PMI_RANK", "PMI_SIZE", nullptr, {"I_MPI_HYDRA_UUID"}};
constexpr Launcher pals{"PALS_RANKID", nullptr, nullptr, {"PALS_APID", "SLURM_RESTART_COUNT"}, true};
// An id is unique only in its instance of Flux, and older versions give no path.
constexpr Launcher flux{"FLUX_TASK_RANK", "FLUX_JOB_SIZE", nullptr, {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"}, true};
constexpr Launcher pmix{"PMIX_RANK", nullptr, nullptr, {"PMIX_NAMESPACE"}, true};
constexpr Launcher slurm{"SLURM_PROCID",
                         "SLURM_STEP_NUM_TASKS",
                         nullptr,
                         {"SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_CLUSTER_NAME", "SLURM_RESTART_COUNT"}};
constexpr Launcher named_pmi{"PMI_RANK", "PMI_SIZE", nullptr, {"PMI_KVSNAME"}, true};
// PyTorch's other launchers.
constexpr Launcher torch{"RANK", "WORLD_SIZE", "MASTER_PORT", {"MASTER_ADDR", "MASTER_PORT"}, true};

// One launcher may run inside another, whose variables it passes on. The likelier to be the inner one comes first.
constexpr std::array launchers{&torchrun, &open_mpi, &mpirun_rsh, &pmi_by_port, &pmi,  &pals,
                               &flux,     &pmix,     &slurm,      &named_pmi,   &torch};

bool is_set(const char* variable) { return variable != nullptr && getenv(variable) != nullptr; }

bool begins_with(const char* variable, const char* start) {
    const char* value = getenv(variable);
    return value != nullptr && strncmp(value, start, strlen(start)) == 0;
}

int number_in(const char* variable) {
    const char* text = variable != nullptr ? getenv(variable) : nullptr;
    if (text == nullptr) return -1;
    char* end = nullptr;
    const long number = strtol(text, &end, 10);
    return end == text || *end != '\0' || number < 0 || number > INT32_MAX ? -1 : static_cast<int>(number);
}

bool is_under_hydra() { return is_set("MPI_LOCALNRANKS") && (is_set("PMI_FD") || is_set("PMI_PORT")); }

// Slurm's own variables of PMI may be left from a step around this one.
bool is_slurms_pmi(const Launcher& launcher) {
    if (slurm_step() == nullptr) return false;
    if (&launcher == &pmix) return begins_with("PMIX_NAMESPACE", "slurm.pmix");
    return &launcher == &pmi && is_set("PMI_JOBID") && !is_under_hydra();
}

// -1 if it is not this process's launcher.
int rank_from(const Launcher& launcher) {
    const bool is_other = (launcher.sign != nullptr && !is_set(launcher.sign)) || is_slurms_pmi(launcher) ||
                          (&launcher == &slurm && slurm_step() == nullptr);
    return is_other ? -1 : number_in(launcher.rank);
}

const Launcher* innermost_launcher() {
    for (const Launcher* launcher : launchers)
        if (rank_from(*launcher) >= 0) return launcher;
    return nullptr;
}

// Most launchers set the variables of PMI beside their own.
bool agree(const Launcher& inner, const Launcher& other) {
    if (rank_from(other) != rank_from(inner)) return false;
    if (&other == &slurm && &inner != &slurm && (is_under_hydra() || &inner == &pmi_by_port)) return false;
    const int size = number_in(inner.size);
    return size < 0 || number_in(other.size) < 0 || number_in(other.size) == size;
}

// The shell of `srun --pty` is a task, but what is typed there is none. The tasks of an `srun` in it inherit the
// variable, but not the terminal.
bool is_typed_in_slurms_shell() {
    const int earlier_errno = errno;
    const bool is_typed = is_set("SLURM_PTY_PORT") && slurm_task() != getpid() &&
                          (isatty(STDIN_FILENO) != 0 || isatty(STDERR_FILENO) != 0);
    errno = earlier_errno;
    return is_typed;
}

uint64_t mix_node(uint64_t key) {
    char node[128];
    node_name(node, sizeof node);
    return mix_text(key, node);
}

uint64_t key_from_name(const Launcher& launcher) {
    uint64_t key = 0;
    for (const char* variable : launcher.name)
        if (is_set(variable)) key = mix_text(key, getenv(variable));
    // Every node has these names, so jobs on different nodes may have the same.
    const bool is_local = begins_with("MASTER_ADDR", "127.") || begins_with("MASTER_ADDR", "localhost");
    return (&launcher == &torchrun || &launcher == &torch) && is_local ? mix_node(key) : key;
}

// The launcher's process on this node stands for the job: where it listens, or else its id.
uint64_t guess_key(const Launcher* launcher) {
    if (launcher == &pmi_by_port) return guessed_key | mix_node(mix_text(0, getenv("PMI_PORT")));
    pid_t process = is_set("PMI_FD") ? own_peer(number_in("PMI_FD")) : -1;
    if (const uint64_t hidden = process == 0 ? peers_inode(number_in("PMI_FD")) : 0)
        return guessed_key | mix_node(mix(1, hidden));
    if (process <= 0) {
        process = parent_of(this_process);
        while (process > 0 && launcher != nullptr && shares_variable(process, launcher->rank))
            process = parent_of(process);
    }
    return process > 0 ? guessed_key | mix_node(mix(0, process)) : guessed_key;
}

LaunchKey known_key(uint64_t key, bool repeats) { return {is_guessed(key) ? ~key : key, repeats}; }

}  // namespace

bool is_launchers_daemon() {
    for (const char* name : {"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy", "mpispawn"})
        if (strcmp(program_invocation_short_name, name) == 0) return true;
    return false;
}

Rank launcher_rank() {
    const Launcher* launcher = innermost_launcher();
    if (launcher == nullptr || (launcher == &slurm && (is_launchers_daemon() || is_typed_in_slurms_shell()))) return -1;
    return Rank(rank_from(*launcher));
}

int launcher_size() {
    const Rank rank = launcher_rank();
    if (rank < 0) return 0;
    const Launcher& inner = *innermost_launcher();
    for (const Launcher* launcher : launchers)
        if (agree(inner, *launcher) && number_in(launcher->size) > rank) return number_in(launcher->size);
    return 0;
}

// The batch script and the shell of `salloc` have numbers too large for an `int`.
const char* slurm_step() { return number_in("SLURM_STEP_ID") >= 0 ? getenv("SLURM_STEP_ID") : nullptr; }

pid_t slurm_task() { return number_in("SLURM_TASK_PID"); }

// Some versions leave the prolog's context set for the task. But while the prolog runs, the task is still slurmstepd.
bool is_slurm_script() {
    const char* context = getenv("SLURM_SCRIPT_CONTEXT");
    if (context == nullptr || slurm_task() == getpid()) return false;
    if (strcmp(context, "prolog_task") != 0) return strcmp(context, "epilog_task") == 0;
    return has_name(slurm_task(), "slurmstepd");
}

// Flux removes Slurm's variables in a job of its own, but not the others'.
const char* batch_job() {
    for (const char* variable :
         {"SLURM_JOB_ID_HET_GROUP_0", "SLURM_JOB_ID", "FLUX_ENCLOSING_ID", "PBS_JOBID", "LSB_JOBID"})
        if (const char* job = getenv(variable)) return job;
    return is_set("SGE_ROOT") ? getenv("JOB_ID") : nullptr;
}

bool is_requeued() { return number_in("SLURM_RESTART_COUNT") > 0 || number_in("RESTARTED") > 0; }

const char* current_run() {
    const char* begun_in = getenv(batch_job_variable);
    const char* job = begun_in != nullptr ? batch_job() : nullptr;
    return job == nullptr || strcmp(job, begun_in) == 0 ? getenv(run_variable) : nullptr;
}

bool job_is_on_one_node(int ranks) {
    return number_in("OMPI_COMM_WORLD_LOCAL_SIZE") == ranks || number_in("MPI_LOCALNRANKS") == ranks ||
           (slurm_step() != nullptr && getenv("HYDI_CONTROL_FD") == nullptr &&
            getenv("OMPI_COMM_WORLD_RANK") == nullptr && number_in("SLURM_STEP_NUM_NODES") == 1 &&
            number_in("SLURM_STEP_NUM_TASKS") == ranks);
}

LaunchKey launch_key() {
    const Launcher* inner = innermost_launcher();
    if (inner == nullptr) return {guess_key(inner), true};
    if (inner != &torchrun && inner != &open_mpi && !is_set("I_MPI_HYDRA_UUID"))
        if (const uint64_t key = hydras_key(number_in("PMI_FD"))) return known_key(key, true);
    for (const Launcher* launcher : launchers)
        if (agree(*inner, *launcher) && is_set(launcher->name.front()))
            return known_key(key_from_name(*launcher), launcher->name_repeats);
    return {guess_key(inner), true};
}

}  // namespace parscope::channel
