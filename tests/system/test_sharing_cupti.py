"""A program that has a CUPTI of its own cannot tell parscope's, and a CUPTI that is stuck does not hold it."""
import shutil

import pytest

from cuda import SOURCES, TOOLKIT, StandIns
from gpu_checks import calls, gpu_losses
from test_gpus import pytestmark  # noqa: F401

SHARED = ["-shared", "-fPIC"]
PROFILED = "enabled 0\nsubscribed 0\nkernels 2\nothers 0\n"
STARTS_CUDA = "int cuInit(unsigned);\n__attribute__((constructor)) static void start(void) { cuInit(0); }\n"


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Also frameworks. Their CUPTI, in wheel/, has the soname of the one that parscope finds, and another version."""
    built = StandIns(tmp_path_factory.mktemp("cuda"))
    built["wheel"].mkdir()
    driver, own = built["libcuda.so.1"], built["wheel/libcupti.so.13"]
    as_cupti = [*SHARED, driver, "-Wl,-Bsymbolic,-soname,libcupti.so.13"]
    built.build("cupti.c", "libcupti.so.13", *as_cupti)
    built.build("cupti.c", own, *as_cupti, "-DVERSION=130099")
    built.build("cupti.c", "cupti.o", "-c", "-fPIC", "-fvisibility=hidden", "-DVERSION=130099")
    framework = SOURCES / "framework.c"
    built.build(framework, "linked.so", *SHARED, own, f"-Wl,--disable-new-dtags,-rpath,{own.parent}")
    built.build(framework, "without_path.so", *SHARED, own)
    built.build(framework, "by_dlsym.so", *SHARED, f'-DCUPTI_FILE="{own}"')
    built.build(framework, "static.so", *SHARED, "-s", built["cupti.o"], driver)
    built["starts_cuda.c"].write_text(STARTS_CUDA)
    built.build(built["starts_cuda.c"], "starts_cuda.so", *SHARED, driver)
    built.link("interpreter")
    built.link("own_profiler", built["cupti.o"], "-s")
    return built


@pytest.fixture
def programs(parscope, stand_ins):
    parscope.environment.pop("CUDA_VISIBLE_DEVICES", None)
    parscope.environment |= stand_ins.environment | {"PARSCOPE_CUPTI": ""}
    return stand_ins


def as_bare(parscope, programs, *steps, **measured):
    """Runs these steps bare and measured, and gives the run. Only the measured one has these variables."""
    command = [programs["interpreter"], *(programs[step] if ".so" in step else step for step in steps)]
    run = parscope.measure(*command, env=measured)
    assert run.stdout == parscope.bare(*command).stdout
    return run


@pytest.mark.parametrize("framework, state", [("linked.so", "own_profiler"), ("by_dlsym.so", "own_profiler"),
                                              ("static.so", "static_cupti")])
@pytest.mark.parametrize("order", ["kernel LOAD profile", "LOAD kernel profile", "LOAD profile"])
def test_a_framework_profiles_with_its_own_cupti(parscope, programs, framework, state, order):
    run = as_bare(parscope, programs, *order.replace("LOAD", framework).split())
    assert run.stdout == "version 130099\n" + PROFILED
    assert list(gpu_losses(run)) == [f"gpu_{state}"]
    is_measured = order.startswith("kernel") or ("kernel" in order and framework != "static.so")
    assert calls(run) == (1 if is_measured else 0)


def test_a_framework_that_does_not_profile_is_measured_throughout(parscope, programs):
    run = as_bare(parscope, programs, "kernel", "look", "linked.so", "kernel", "by_dlsym.so", "kernel")
    assert (run.stdout, calls(run), gpu_losses(run)) == ("loaded 0\n", 3, {})


def test_a_framework_finds_the_cupti_that_it_has_loaded_by_path_though_parscope_uses_that_file(parscope, programs):
    own = "wheel/libcupti.so.13"
    run = as_bare(parscope, programs, "kernel", own, "without_path.so", "profile", PARSCOPE_CUPTI=str(programs[own]))
    assert (run.stdout, calls(run)) == ("version 130099\n" + PROFILED, 1)


def test_the_toolkits_cupti_is_loaded_without_the_program_finding_it(parscope, programs):
    [real, *_] = [*TOOLKIT.glob("lib64/libcupti.so"), *TOOLKIT.glob("extras/CUPTI/lib64/libcupti.so")]
    run = as_bare(parscope, programs, "kernel", "look", "linked.so", "profile", PARSCOPE_CUPTI=str(real))
    assert run.stdout == "loaded 0\nversion 130099\n" + PROFILED


def test_a_stripped_program_with_a_static_cupti_is_left_alone(parscope, programs):
    run = parscope.measure(programs["own_profiler"])
    assert run.stdout == parscope.bare(programs["own_profiler"]).stdout == "subscribed 0\nkernels 2\n"
    assert list(gpu_losses(run)) == ["gpu_static_cupti"] and "ranks' work on GPUs" in " ".join(run.stderr.split())


@pytest.mark.parametrize("sign", ["NSYS_PROFILING_SESSION_ID", "NV_NSIGHT_INJECTION_PORT_BASE"])
def test_under_nvidias_profilers_cupti_is_left_alone(parscope, programs, sign):
    run = as_bare(parscope, programs, "kernel", **{sign: "1"})
    assert (calls(run), list(gpu_losses(run))) == (0, ["gpu_other_profiler"])


def test_cuda_may_start_in_a_constructor(parscope, programs):
    run = as_bare(parscope, programs, "starts_cuda.so", "kernel")
    assert (calls(run), gpu_losses(run)) == (1, {})


def test_a_limit_on_the_size_of_files_does_not_kill_the_program(parscope, programs, tmp_path):
    large = shutil.copy(programs["libcupti.so.13"], tmp_path)
    with open(large, "ab") as file:
        file.truncate(4 << 20)
    run = parscope.measure("sh", "-c", f'ulimit -f 2048; exec {programs["interpreter"]} {programs["starts_cuda.so"]}',
                           env={"PARSCOPE_CUPTI": large})
    assert run.returncode == 0 and run.table("kernels") == []


@pytest.mark.parametrize("function", ["cuptiActivityDisable", "cuptiUnsubscribe"])
def test_a_call_that_is_stuck_in_the_handover_does_not_hold_the_program(parscope, programs, function):
    run = as_bare(parscope, programs, "kernel", "linked.so", "profile", STAND_IN_FAULT=function)
    assert (calls(run), list(gpu_losses(run))) == (1, ["gpu_own_profiler"])


def test_a_call_that_is_stuck_at_the_start_does_not_hold_the_program(parscope, programs):
    run = as_bare(parscope, programs, "kernel", STAND_IN_FAULT="cuptiSubscribe")
    assert list(gpu_losses(run)) == ["gpu_late"]


def test_a_buffer_that_cupti_never_delivers_is_counted(parscope, programs):
    run = as_bare(parscope, programs, "kernel", STAND_IN_FAULT="cuptiActivityFlushAll")
    assert (calls(run), gpu_losses(run)["gpu_records_dropped"]["count"]) == (0, 1)
    assert run.table("gpus")[0]["estimated"]


def test_a_record_for_a_batch_counts_all_its_copies(parscope, programs):
    def copies(fault):
        run = parscope.measure(programs["scenes"], "basics", env={"STAND_IN_FAULT": fault})
        return {row["direction"]: row["calls"] for row in run.table("gpu-transfers") if row["direction"] != "memset"}
    single = copies("")
    assert single and copies("batches") == {direction: 3 * count for direction, count in single.items()}
