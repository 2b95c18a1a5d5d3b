"""GPUs, without one: the real module and real nvcc-built programs, on stand-ins for NVIDIA's libraries."""
import os

import pytest

from cuda import NVCC, NVML_HEADERS, TOOLKIT, StandIns
from gpu_checks import CHECKS, COMPARE_TIMES, Skipped, calls, gpu_losses
from toolchains import BUILD, MPICH, ROOT

pytestmark = pytest.mark.skipif(not NVCC or not (BUILD / "lib/parscope/libparscope_cuda.so").exists(),
                                reason="there is no CUDA toolkit")
needs_nvml = pytest.mark.skipif(not NVML_HEADERS, reason="there is no nvml.h; scripts/test installs it by micromamba")
without_driver = pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has NVIDIA's driver")


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    return StandIns(tmp_path_factory.mktemp("cuda"))


@pytest.fixture
def programs(parscope, stand_ins):
    parscope.environment.pop("CUDA_VISIBLE_DEVICES", None)
    parscope.environment |= stand_ins.environment
    return stand_ins


@pytest.fixture(scope="module")
def late_kernel(stand_ins):
    program = stand_ins["late_kernel"]
    stand_ins.link("late_kernel", compiler=MPICH.cc)
    return program.rename(program.with_name("on_mpich"))


def rules(run):
    return {row["rule"]: row for row in run.table("findings")}


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.timing] * (name in COMPARE_TIMES))
                                  for name in CHECKS if "nvidia_smi" not in name])
def test_what_holds_on_any_gpu(parscope, programs, name):
    try:
        CHECKS[name](parscope, programs)
    except Skipped as why:
        pytest.skip(str(why))


@pytest.mark.timing
def test_steps_are_found_from_launches(parscope, programs):
    warming_up = 20
    assert parscope.measure(programs["scenes"], "solver", 100).summary()["steps"] == 100 + warming_up


@pytest.mark.quick
@needs_nvml
@pytest.mark.parametrize("visible, wanted", [
    (None, [(1, "H100", 500, 1500, 50), (2, "A100", 250, 1600, 60), (0, "T4", 40, 1400, None)]),
    ("2,GPU-cccc,7,0", [(0, "T4", 40, 1400, None), (2, "A100", 250, 1600, 60)])])
def test_devices_are_in_cudas_order_with_their_own_sensors(parscope, programs, visible, wanted):
    run = parscope.measure(programs["scenes"], "one", 1, env={"CUDA_VISIBLE_DEVICES": visible} if visible else {})
    gpus = run.table("gpus")
    assert [gpu["gpu"] for gpu in gpus] == list(range(len(wanted)))
    assert [(gpu["nvidia_smi"], gpu["model"].split()[1], gpu["power_w"], gpu["clock_mhz"], gpu["temperature_c"])
            for gpu in gpus] == wanted
    assert [gpu["ranks"] for gpu in gpus] == [None, "0", None][:len(wanted)]
    assert gpus[0]["idle_s"] is None and gpus[1]["idle_s"] > 0
    assert [gpus[1][key] for key in ("capability", "memory_bytes", "used_bytes", "memory_clock_mhz", "most_clock_mhz",
                                     "power_limit_w")] == ["8.0", 40 << 30, 5 << 20, 2619, 1980, 700]
    assert {(row["nvidia_smi"], row["power_w"]) for row in run.table("gpus-over-time")} == {row[:3:2] for row in wanted}
    assert not gpu_losses(run)


@needs_nvml
def test_a_mig_instance_has_its_own_size_and_not_the_cards_use(parscope, programs):
    [gpu] = parscope.measure(programs["scenes"], "one", env={"CUDA_VISIBLE_DEVICES": "MIG-dddd"}).table("gpus")
    assert (gpu["nvidia_smi"], gpu["uuid"][:9], gpu["memory_bytes"]) == (1, "dddddddd-", 10 << 30)
    assert gpu["use_share"] is None and gpu["used_bytes"] is None


@pytest.mark.parametrize("setting, words", [({"PARSCOPE_NVML": "/nowhere.so"}, "/nowhere.so"),
                                            pytest.param({"STAND_IN_FAULT": "nvml"}, "mismatch", marks=needs_nvml)])
def test_without_nvml_only_its_figures_are_missing(parscope, programs, setting, words):
    run = parscope.measure(programs["scenes"], "one", env=setting)
    gpu = run.table("gpus")[0]
    assert (gpu["model"], gpu["kernels"], gpu["nvidia_smi"], gpu["power_w"]) == ("Stand-in H100", 1, None, None)
    assert words in gpu_losses(run)["gpu_sensors"]["why"]


@pytest.mark.parametrize("setting, state, words", [
    ({"STAND_IN_FAULT": "other_profiler"}, "other_profiler", "Another profiler"),
    ({"STAND_IN_FAULT": "old_driver"}, "mismatch", "CUPTI_ERROR_NOT_INITIALIZED"),
    ({"STAND_IN_FAULT": "future"}, "mismatch", "11.8"),
    ({"STAND_IN_FAULT": "unsupported"}, "refused", "CUPTI failed"),
    ({"PARSCOPE_CUPTI": "/nowhere.so"}, "no_cupti", "/nowhere.so"),
    ({"PARSCOPE_CUPTI": ""}, None, "libcupti.so"),  # the real one, which knows that this is no driver
    ({"PARSCOPE_GPU": "off"}, "off", "PARSCOPE_GPU"),
    ({"CUDA_INJECTION64_PATH": "other.so"}, "other_injection", "CUDA_INJECTION64_PATH"),
    ({"CUDA_VISIBLE_DEVICES": ""}, "no_device", "no device")])
def test_what_cannot_be_measured_runs_and_is_explained(parscope, programs, setting, state, words):
    alone = parscope.bare(programs["scenes"], "one", env=setting, check=False)
    run = parscope.measure(programs["scenes"], "one", env=setting, check=False)
    assert (run.returncode, run.stdout) == (alone.returncode, alone.stdout)
    assert run.table("gpus") == run.table("kernels") == []
    [(name, loss)] = gpu_losses(run).items()
    assert name == f"gpu_{state}" if state else name in ("gpu_refused", "gpu_mismatch")
    assert words in loss["why"] and words in " ".join(parscope("report", run.path, "--table", "kernels").stdout.split())
    if state in ("other_profiler", "other_injection", "no_device"):
        assert words in " ".join(parscope("doctor", env=setting).stdout.split("limited  GPUs")[1].split())


def test_cuda_can_be_left_off(parscope, programs):
    assert parscope.as_bare(programs["scenes"], "one").table("kernels") != []
    run = parscope.measure(programs["scenes"], "one", options=["--without", "cuda"])
    assert run.stdout == parscope.bare(programs["scenes"], "one").stdout
    assert run.table("gpus") == run.table("kernels") == []
    assert "--without has cuda" in gpu_losses(run)["gpu_off"]["why"]


@without_driver
def test_a_real_cuda_program_without_a_driver_behaves_as_alone(parscope, stand_ins):
    stand_ins.link("real", libraries=stand_ins.real)
    alone = parscope.bare(stand_ins["real"], "basics", check=False)
    run = parscope.measure(stand_ins["real"], "basics", check=False)
    assert (run.returncode, run.stdout) == (alone.returncode, alone.stdout) and alone.stdout.startswith("failure 35")
    assert list(gpu_losses(run)) == ["gpu_no_driver"]
    assert "no NVIDIA driver" in parscope("doctor").stdout
    assert "skipped" in parscope.bare(ROOT / "scripts/test-gpu").stdout


def test_the_toolkits_stub_of_a_driver_is_named(parscope):
    stubs = list(TOOLKIT.glob("lib*/stubs/libcuda.so"))
    if not stubs:
        pytest.skip("this toolkit has no stub")
    (parscope.folder / "libcuda.so.1").symlink_to(stubs[0])
    assert "stub" in parscope("doctor", env={"LD_LIBRARY_PATH": str(parscope.folder)}).stdout


@pytest.mark.quick
def test_a_program_without_cuda_loads_nothing_of_it(parscope):
    run = parscope.measure("cat", "/proc/self/maps")
    assert run.table("gpus") == [] and not gpu_losses(run) and "GPU" not in run.stderr
    assert "libparscope.so" in run.stdout and "_cuda.so" not in run.stdout and "libcu" not in run.stdout


@pytest.mark.quick
def test_dropped_records_and_those_without_times_are_counted(parscope, programs):
    run = parscope.measure(programs["scenes"], "launches", 1000, env={"STAND_IN_FAULT": "drops"})
    assert (calls(run, "nothing"), gpu_losses(run)["gpu_records_dropped"]["count"]) == (800, 200)
    assert run.table("gpus")[0]["estimated"]


def test_the_end_waits_for_records_that_cuptis_own_thread_is_delivering(parscope, programs):
    run = parscope.measure(programs["scenes"], "launches", 50_000, env={"STAND_IN_FAULT": "slow_worker"})
    assert calls(run, "nothing") == 50_000


@pytest.mark.quick
def test_an_allocation_that_starts_the_driver_counts_once(parscope, programs):
    run = parscope.measure(programs["scenes"], "copies", 1, env={"STAND_IN_FAULT": "no_first_entry"})
    [row] = run.table("gpu-memory")
    assert (row["allocations"], row["frees"], row["live_bytes"]) == (1, 0, 256 << 20)


@pytest.mark.timing
def test_an_idle_gpu_and_pageable_copies_are_found_and_their_opposites_are_not(parscope, programs):
    assert "in think" in rules(parscope.measure(programs["scenes"], "idles"))["idle_gpu"]["evidence"]
    pageable = rules(parscope.measure(programs["scenes"], "copies", 0))
    assert "idle_gpu" not in pageable
    assert "3.22 GB at 10.0 GB/s, most in copies (scenes.cu:" in pageable["pageable_transfers"]["evidence"]
    assert "pageable_transfers" not in rules(parscope.measure(programs["scenes"], "copies", 1))


@pytest.mark.timing
def test_very_many_tiny_kernels_are_found_and_a_few_are_not(parscope, programs):
    parscope.environment["STAND_IN_FAULT"] = "slow"
    found = rules(parscope.measure(programs["scenes"], "launches", 50_000))["tiny_kernels"]
    assert found["title"].startswith("50,001 kernels") and "nothing in launches" in found["evidence"]
    assert "tiny_kernels" not in rules(parscope.measure(programs["scenes"], "launches", 9000))


@needs_nvml
def test_ranks_that_share_a_gpu_are_told_of_a_free_one(parscope, programs, late_kernel):
    run = parscope.measure(*MPICH.launch(2, late_kernel))
    assert rules(run)["shared_gpu"]["title"] == "Ranks 0-1 share GPU 0 (nvidia-smi's 1) while 2 others are free"
    run = parscope.measure(*MPICH.launch(2, late_kernel), env={"STAND_IN_FAULT": "neighbour"})
    assert "shared_gpu" not in rules(run)


@pytest.mark.timing
@needs_nvml
def test_ranks_that_each_see_one_gpu_are_told_apart_in_tables_and_pages(parscope, programs, late_kernel, browser):
    run = parscope.measure(*MPICH.launch(2, "sh", "-c", f"CUDA_VISIBLE_DEVICES=$PMI_RANK exec {late_kernel}"))
    assert [(gpu["gpu"], gpu["nvidia_smi"], gpu["ranks"]) for gpu in run.table("gpus")] == [(0, 1, "0"), (0, 2, "1")]
    assert [(gpu["rank"], gpu["kernels"]) for gpu in run.table("gpus", "--by", "rank")] == [(0, 6), (1, 6)]
    assert "shared_gpu" not in rules(run)

    parscope("view", run.path, "--html", "run.html")
    browser.open((parscope.folder / "run.html").as_uri() + "#gpus")
    assert [row["model"] for row in browser.rows("gpus")] == ["Stand-in H100", "Stand-in A100"]
    assert [row["name"] for row in browser.rows("kernels")] == ["spin"]
    assert len(browser.all(".chart canvas")) == 5
    browser.go("calls")
    assert browser.all("[data-card=gpu] .name") == ["spin"]
    # The rows are rank 0, its stream, rank 1 and its stream.
    for row, wanted in [(0, "cudaDeviceSynchronize"), (1, "spin")]:
        browser.go(f"timeline?sum=0,999000000000,{row},{row}")
        assert wanted in [each["state"] for each in browser.rows("sum")]
    [kernel] = browser.rows("sum")
    assert float(kernel["time_s"]) == pytest.approx(0.3, rel=0.01)


@pytest.mark.timing
def test_synchronising_is_waiting_for_the_gpu_and_not_computation_or_blocking(parscope, programs):
    run = parscope.measure(programs["scenes"], "idles")
    summary = run.summary()
    [cuda] = run.table("gpu-summary")
    assert summary["gpu_wait_s"] == pytest.approx(cuda["synchronise_s"] + cuda["copy_s"], rel=0.02)
    assert summary["gpu_wait_s"] > 0.005
    assert sum(row["time_s"] for row in run.table("breakdown")) == pytest.approx(summary["wall_s"], rel=0.1)
    assert not any("Synchronize" in (row["stack"] or "") for row in run.table("blocked"))
