# SPDX-License-Identifier: GPL-3.0-or-later
"""Which build of PyTorch a machine should have, and why."""

from builds import BUILDS, CPU, CUDA_BUILDS, DEFAULT, OLDEST_DRIVERS, Build
from machine import Card, Machine, cluster_sign

OVERRIDE = (
    "To choose another build, set TENSORBENCH_TORCH_BUILD or run `tensorbench setup --build NAME` "
    f"({', '.join(BUILDS)})."
)


def serves(build: Build, card: Card, machine: Machine) -> bool:
    return build.has_kernels_for(card.capability) and build.suits_driver(machine.cuda_major)


def coverage(build: Build, machine: Machine) -> tuple[int, int]:
    """The newest capability that it serves, and how many cards. core/base/gpus.cpp has the same rule."""
    served = [card.capability or 0 for card in machine.cards if serves(build, card, machine)]
    return max(served, default=0), len(served)


def obstacle(build: Build, card: Card, machine: Machine) -> str:
    if not build.cuda:
        return "has no CUDA"
    if not build.has_kernels_for(card.capability):
        return "has no kernels for it"
    oldest = OLDEST_DRIVERS.get(build.cuda_major)
    return f"needs driver {oldest} or newer" if oldest else "needs a newer driver"


def choose_for_cards(machine: Machine, installed: Build | None) -> tuple[Build, str]:
    # A tie goes to the earlier one, so nothing is replaced or downloaded in vain.
    best = max([installed or CPU, *CUDA_BUILDS], key=lambda build: coverage(build, machine))
    reason = f"This machine has {machine.driver} and {', '.join(dict.fromkeys(map(str, machine.cards)))}."
    rival = installed or DEFAULT
    for card in machine.cards:
        if serves(best, card, machine) and not serves(rival, card, machine):
            which = f"{'installed' if installed else 'default'} {rival.name} build"
            why = obstacle(rival, card, machine)
            return best, f"{reason} The {which} cannot use the {card.name}: it {why}."
    return best, reason


def choose_without_cards(machine: Machine) -> tuple[Build, str]:
    if scheduler := cluster_sign():
        sign = f"No GPU is visible here, but {scheduler} shows a cluster, whose jobs may have one."
    elif machine.fault:
        sign = "The NVIDIA driver shows no card, as it does not work."
    elif machine.cuda_major:
        sign = f"No GPU is visible, but there is {machine.driver}."
    else:
        return CPU, f"There is no NVIDIA driver. If one is added, run `tensorbench setup`. {OVERRIDE}"
    suited = [build for build in CUDA_BUILDS if build.suits_driver(machine.cuda_major)]
    if not suited:
        return CPU, f"{sign} Every CUDA build needs a newer driver than this machine's. {OVERRIDE}"
    # The oldest build runs on the most drivers.
    build = suited[0] if machine.cuda_major else suited[-1]
    return build, f"{sign} Run `tensorbench setup` where the card is visible to check this build. {OVERRIDE}"


def choose(machine: Machine, installed: Build | None) -> tuple[Build, str]:
    """An installed build stays unless another serves the cards better."""
    if machine.cards:
        return choose_for_cards(machine, installed)
    return (installed, "") if installed else choose_without_cards(machine)


def remedy(card: Card, machine: Machine) -> str:
    able = [build for build in CUDA_BUILDS if build.has_kernels_for(card.capability)]
    if not able:
        return "No build has kernels for this card."
    for build in able:
        if build.suits_driver(machine.cuda_major):
            lost = [other.name for other in machine.cards if not serves(build, other, machine)]
            cost = f", but cannot use the {lost[0]}" if lost else ""
            return f"The {build.name} build can{cost}. `tensorbench setup --build {build.tag}` installs it."
    oldest = min(OLDEST_DRIVERS[build.cuda_major] for build in able)
    return (
        f"No build runs this card with {machine.driver}. "
        f"Update the driver to {oldest} or newer, then run `tensorbench setup`."
    )


def warnings_for(build: Build, machine: Machine) -> list[str]:
    """What still keeps a card from being used once this build is installed."""
    warnings = [
        f"The {build.name} build cannot use the {card}: it {obstacle(build, card, machine)}. "
        + remedy(card, machine)
        for card in dict.fromkeys(machine.cards)
        if not serves(build, card, machine)
    ]
    if machine.fault:
        warnings.append(
            f"The NVIDIA driver does not work: {machine.fault}. "
            "After an update of the driver or the kernel, restart the machine."
        )
    return warnings
