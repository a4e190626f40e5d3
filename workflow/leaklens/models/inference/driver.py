"""What the NVIDIA driver says of this host's cards, and which build of torch fits them."""

import subprocess
from typing import NamedTuple

import torch


class Gpu(NamedTuple):
    """One GPU, as nvidia-smi lists it."""

    name: str
    memory_mb: int
    capability: tuple[int, ...]
    driver: str


class Build(NamedTuple):
    """One build of torch, with the drivers and the cards that it runs on."""

    name: str
    """As in PyTorch's package index, and in `make setup TORCH=`."""
    oldest_driver: int
    oldest_card: tuple[int, int]
    newest_card: tuple[int, int]


# A build runs on any driver of its CUDA's major version, or a later one.
BUILDS = (Build("cu130", 580, (7, 5), (12, 9)), Build("cu126", 525, (5, 0), (9, 9)))


def listed_gpus() -> list[Gpu]:
    """List this host's GPUs by nvidia-smi, which answers even where torch cannot use the driver."""
    fields = "name,memory.total,compute_cap,driver_version"
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    found = []
    for line in filter(None, listed.stdout.splitlines()):
        name, memory, capability, driver = (field.strip() for field in line.rsplit(",", 3))
        digits = tuple(int(part) for part in capability.split(".") if part.isdecimal())
        found.append(Gpu(name, int(memory) if memory.isdecimal() else 0, digits, driver))
    return found


def fitting_build(found: list[Gpu]) -> Build | None:
    """Return the newest build of torch that runs on all these cards, if any does."""

    def fits(build: Build, card: Gpu) -> bool:
        return int(card.driver.split(".")[0]) >= build.oldest_driver and (
            not card.capability or build.oldest_card <= card.capability <= build.newest_card
        )

    return next((build for build in BUILDS if all(fits(build, card) for card in found)), None)


def cuda_remedy() -> str:
    """Say why torch cannot use a GPU here, and what to do, in whole sentences."""
    cuda = torch.version.cuda
    built = f"This torch is built for CUDA {cuda}" if cuda else "This torch is built without CUDA"
    if not (found := listed_gpus()):
        install = "" if cuda else f" {built}: where there is a card, `make setup TORCH=cu126`."
        return (
            "nvidia-smi shows no card. Check the driver, and that the job asked for a GPU."
            + install
        )
    have = f"the {found[0].name} with driver {found[0].driver}"
    if (build := fitting_build(found)) is None:
        return f"No build of this torch fits {have}. Ask for driver 580 or later, or another card."
    if cuda and build.name[2:4] == cuda.split(".")[0]:
        return f"{built}, which fits {have}. Check CUDA_VISIBLE_DEVICES and the card's health."
    return f"{built}. Install the build that fits {have}: `make setup TORCH={build.name}`."
