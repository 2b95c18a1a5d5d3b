// The variables of the environment that users may set. parscope(1) and docs/reference/commands.md are made from this.
#pragma once

namespace parscope::cli {

struct Variable {
    const char* name;
    const char* value;
    const char* meaning;
};

inline constexpr Variable environment_variables[] = {
    {"PARSCOPE_RUNS", "FOLDER",
     "The folder in which runs are made, and in which `list` and the other commands look for them. Under a scheduler "
     "they are then named for their jobs, as in `4711-app.parscope`. Users can share one. By default it is the current "
     "folder."},
    {"PARSCOPE_TIME_LIMIT", "TIME",
     "The job's time limit under any scheduler, from the start of `parscope run`: seconds, or "
     "`[DAYS-]HOURS:MINUTES:SECONDS`. Without it, the limit comes from `SLURM_JOB_END_TIME`, `COBALT_ENDTIME` or "
     "`PBS_WALLTIME`, or else `squeue` or `qstat` is asked every 15 minutes once there is progress."},
    {"PARSCOPE_PAGES", "DIR", "The same as `--pages DIR` of `run`."},
    {"PARSCOPE_LINKS", "[TITLE=]URL;...",
     "More links for the pages, as `--link` takes them, with semicolons between them."},
    {"PARSCOPE_PATIENCE", "SECONDS",
     "For about how long a command works on a run's log before it estimates from a part of it. The default is 20. It "
     "is reckoned by fixed rates, so a run gives the same report on any machine."},
    {"PARSCOPE_DEBUG_PATH", "FOLDER:...",
     "Folders of debug files, which give stripped binaries their names and lines. They are searched before "
     "`/usr/lib/debug`, by build ID and by debug link, while the job runs and whenever the run is read."},
    {"PARSCOPE_NODE", "NAME",
     "The node's name, in place of the host's. A container with another host name needs it to count as its node. Of a "
     "process that changes it across `exec`, only the CPU time until then is kept."},
    {"PARSCOPE_CLOCK", "system", "Time by `clock_gettime`, even where the cycle counter can be trusted."},
    {"PARSCOPE_SAMPLER", "timer",
     "Sample by the CPU timer, even where perf events are allowed. Set it if a seccomp filter that parscope cannot see "
     "kills a process for `perf_event_open`."},
    {"PARSCOPE_GPU", "off", "Leave CUPTI alone, and so measure no GPU."},
    {"PARSCOPE_CUPTI", "FILE",
     "The library of CUPTI. By default those of CUDA 13, 12 and 11.8 are tried in turn: by the loader's search, under "
     "`CUDA_HOME`, and in the toolkit of the build. One that the program has loaded comes before all."},
    {"PARSCOPE_NVML", "FILE",
     "The library of NVML, which reads the GPUs' sensors. By default the loader looks for `libnvidia-ml.so.1`."},
    {"PARSCOPE_COMMAND", "FILE",
     "The command `parscope`, for a Python package that is not in an installation of parscope. By default it is looked "
     "for on `PATH`."},
    {"DEBUGINFOD_URLS", "URL ...",
     "Servers from which `report`, `view`, `compare`, `export` and `analyze` fetch debug files. They learn the build "
     "IDs of the binaries that lack lines. Without it, parscope asks no server for anything."},
    {"DEBUGINFOD_TIMEOUT", "SECONDS",
     "For how long such a server may be silent before that command stops asking. The default is 10."},
    {"NO_COLOR", "1", "No colour, even on a terminal."},
    {"TIME", "FORMAT", "The format of `parscope time`, unless an option gives one."},
    {"TMPDIR", "FOLDER", "Where `export` builds a trace or a database that it writes to a pipe."},
    {"XDG_CACHE_HOME", "FOLDER",
     "Where `list` remembers the runs that it has analysed, and `flags` builds its plug-in for GCC, under `parscope`. "
     "The default is `~/.cache`. That folder can be removed at any time."}};

}  // namespace parscope::cli
