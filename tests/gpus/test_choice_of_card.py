"""Which card --device means, for a build of PyTorch that is described by its files alone."""

import json
import os
import platform
import subprocess

import pytest
import torch
from mock_driver import A100, K80, MISMATCH, NO_MODULE, RTX_4090, RTX_5090, STUB, T4, V100, mock_driver
from support import BUILD, RESOURCES

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the cases are those of x86-64")
RELEASES = getattr(torch.cuda, "PYTORCH_RELEASES_CODE_CC", {})
TABLE = json.loads((RESOURCES / "torch_builds.json").read_text())
CUDA_BUILDS = {build["cuda"]: build for build in TABLE["builds"] if "cuda" in build}


@pytest.fixture
def choose(tmp_path):
    def run(machine, cuda="13.0", device="auto", ptx=()):
        folder = tmp_path / "tensorbench/venv/torch"
        header = folder / "include/ATen/cuda/CUDAConfig.h"
        header.parent.mkdir(parents=True, exist_ok=True)
        (folder / "version.py").write_text(f"debug = False\ncuda: Optional[str] = {cuda!r}\n")
        codes = CUDA_BUILDS[cuda]["kernels"]["x86_64"] if cuda else []
        flags = [f"-gencode;arch=compute_{code},code=sm_{code}" for code in codes]
        flags += [f"-gencode;arch=compute_{code},code=compute_{code}" for code in ptx]
        header.write_text(f'#define NVCC_FLAGS_EXTRA "{";".join(flags)}"\n')
        environment = {**os.environ, **machine, "XDG_DATA_HOME": str(tmp_path)}
        command = [BUILD / "test-programs/choose_gpu", device, folder]
        return json.loads(subprocess.check_output(command, env=environment))

    return run


@pytest.mark.skipif(not RELEASES, reason="this PyTorch has no such table")
@pytest.mark.parametrize("cuda", CUDA_BUILDS)
def test_the_table_and_the_rule_agree_with_pytorch(choose, cuda):
    assert {host: set(codes) for host, codes in CUDA_BUILDS[cuda]["kernels"].items()} == RELEASES[cuda]
    capabilities = [35, 37, 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 120, 121, 130]
    expected = [
        any(capability in torch.cuda.DEVICE_REQUIREMENT[code] for code in RELEASES[cuda]["x86_64"])
        for capability in capabilities
    ]
    assert choose(mock_driver(580, *(("Card", x) for x in capabilities)), cuda)["usable"] == expected


@pytest.mark.skipif(not torch.version.cuda, reason="needs a CUDA build")
def test_a_real_build_is_read_as_pytorch_describes_it():
    codes = [int(name.partition("_")[2].rstrip("af")) for name in torch._C._cuda_getArchFlags().split()]
    machine = mock_driver(580, *(("Card", x) for x in [min(codes) - 1, *codes]))
    command = [BUILD / "test-programs/choose_gpu", "auto", os.path.dirname(torch.__file__)]
    choice = json.loads(subprocess.check_output(command, env={**os.environ, **machine}))
    assert choice["usable"] == [False] + [True] * len(codes)


def test_ptx_serves_later_cards(choose):
    assert choose(mock_driver(580, RTX_5090), "12.6")["gpu"] is None
    assert choose(mock_driver(580, RTX_5090), "12.6", ptx=[90])["gpu"] == 0


@pytest.mark.parametrize(
    ("driver", "cuda", "options"),
    [
        (525, "12.6", {}),
        (535, "12.6", {"smi": False}),
        (580, "12.6", {}),
        (580, "13.0", {"smi": "echo broken; exit 9"}),
    ],
)
def test_a_usable_card_is_taken_without_a_word(choose, driver, cuda, options):
    choice = choose(mock_driver(driver, RTX_4090, **options), cuda)
    assert (choice["gpu"], choice["warning"], choice["better_build"]) == (0, "", "")


@pytest.mark.parametrize(
    ("driver", "card", "options", "cuda", "reason", "remedy"),
    [
        (535, T4, {}, "13.0", "the driver is 535.183.01", "`tensorbench setup` to install the CUDA 12.6"),
        (550, T4, {"smi": False}, "13.0", "for CUDA 12.4", "`tensorbench setup` to install the CUDA 12.6"),
        (535, T4, {"library": False}, "13.0", "535.183.01", "`tensorbench setup` to install the CUDA 12.6"),
        (580, V100, {}, "13.0", "compute capability 7.0", "`tensorbench setup` to install the CUDA 12.6"),
        (580, T4, {}, None, "has no CUDA", "`tensorbench setup` to install the CUDA 13.0"),
        (470, T4, {}, "12.6", "needs NVIDIA driver 525", "Update the driver to 525"),
        (470, T4, {"library": False}, "12.6", "470.256.02", "Update the driver to 525"),
        (570, RTX_5090, {}, "12.6", "compute capability 12.0", "Update the driver to 580"),
        (470, K80, {}, "12.6", "compute capability 3.7", "No build that set-up can install has kernels"),
        (580, T4, {"library": False}, "13.0", "libcuda.so.1 cannot be loaded", "Install it"),
        (580, T4, {"status": STUB}, "13.0", "stub", "LD_LIBRARY_PATH"),
        (580, T4, {"status": MISMATCH}, "13.0", "driver combination", "restart the machine"),
        (580, T4, {"status": MISMATCH, "library": False}, "13.0", "version mismatch", "restart the machine"),
        (580, T4, {"status": 100}, "13.0", "CUDA finds none", "restart the machine"),
    ],
)
def test_auto_warns_and_cuda_is_refused_for_one_reason(choose, driver, card, options, cuda, reason, remedy):
    machine = mock_driver(driver, card, **options)
    automatic = choose(machine, cuda)
    assert automatic["gpu"] is None
    for text in (automatic["warning"], choose(machine, cuda, "cuda")["error"]):
        assert reason in text and remedy in text
    assert choose(machine, cuda, "cpu")["warning"] == ""


def test_auto_takes_a_later_card_that_has_kernels(choose):
    choice = choose(mock_driver(580, V100, A100))
    assert choice["gpu"] == 1 and "cuda:1" in choice["warning"] and V100[0] in choice["warning"]
    assert choose(mock_driver(580, V100, A100), device="cuda:1")["warning"] == ""
    assert choose(mock_driver(580, A100, V100))["warning"] == ""
    assert "2 usable CUDA GPUs" in choose(mock_driver(580, A100, V100), device="cuda:2")["error"]


def test_where_no_build_serves_both_cards_the_remedy_names_one(choose):
    choice = choose(mock_driver(580, V100, RTX_5090))
    assert choice["better_build"] == "" and "setup --build cu126" in choice["warning"]
    assert f"That build cannot use the {RTX_5090[0]}" in choice["warning"]


@pytest.mark.parametrize("value", ["", "-1", "NoDevFiles"])
def test_hiding_every_gpu_is_a_choice(choose, value):
    machine = {**mock_driver(535, T4), "CUDA_VISIBLE_DEVICES": value}
    assert (choose(machine)["gpu"], choose(machine)["warning"]) == (None, "")
    assert "hides every GPU" in choose(machine, device="cuda")["error"]


def test_only_visible_cards_count(choose):
    machine = mock_driver(580, V100, A100)
    choice = choose({**machine, "CUDA_VISIBLE_DEVICES": "1"})
    assert (choice["gpu"], choice["warning"]) == (0, "")
    assert "'2' names no card" in choose({**machine, "CUDA_VISIBLE_DEVICES": "2"})["warning"]


def test_a_failing_driver_is_blamed_unless_the_bus_shows_no_card(choose, tmp_path):
    unreadable = {"TENSORBENCH_PCI_DEVICES": str(tmp_path / "absent")}
    for machine in (
        mock_driver(535, T4, status=100, smi=NO_MODULE),
        mock_driver(535, smi=NO_MODULE) | unreadable,
    ):
        assert "driver does not work" in choose(machine, "12.6")["warning"]


@pytest.mark.parametrize(
    "options",
    [{}, {"smi": False}, {"status": STUB, "smi": False}, {"smi": NO_MODULE}, {"status": 999, "smi": False}],
)
def test_a_driver_or_a_stub_without_a_card_is_no_gpu(choose, options):
    machine = mock_driver(535, **options)
    assert choose(machine)["warning"] == ""
    assert "no usable CUDA GPU" in choose(machine, device="cuda")["error"]
