"""The example's simulation of PyTorch's allocator, which shares no code with the program."""

import contextlib
import pickle
import sys

from support import RESOURCES

sys.path.append(str(RESOURCES / "examples" / "memory"))
import simulate  # noqa: E402
from simulate import MIB, Allocator, OutOfMemory, round_up, unused  # noqa: E402


class Gpu(Allocator):
    """Also keeps the true peaks, which the program must recover from the snapshot."""

    def __init__(self, capacity=1 << 40, max_entries=None):
        super().__init__(capacity, max_entries)
        self.live = 0
        self.levels = []

    def record(self, action, size, stream, stack, **more):
        super().record(action, size, stream, stack, **more)
        self.live += {"alloc": size, "free_completed": -size}.get(action, 0)
        # A segment is recorded before it joins the list.
        self.levels.append((self.live, self.reserved() + size * (action == "segment_alloc")))

    def peaks(self):
        """Of tensors and of reserved memory, from just before the first event that the history keeps."""
        levels = self.levels[-len(self.history) - 1 :]
        return max(live for live, _ in levels), max(reserved for _, reserved in levels)

    def fail(self, size, stack=(), stream=0):
        with contextlib.suppress(OutOfMemory):
            self.malloc(size, stack, stream)
        assert self.history[-1]["action"] == "oom"


class ExpandableGpu(Gpu):
    """One range of addresses for large blocks, whose pages are mapped at need."""

    PAGE = 20 * MIB

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.pages = set()
        self.blocks = {}

    def reserved(self):
        return len(self.pages) * self.PAGE

    def pages_of(self, address, size):
        return set(range(address // self.PAGE, round_up(address + size, self.PAGE) // self.PAGE))

    def empty_cache(self, stack=()):
        used = set().union(*(self.pages_of(address, size) for address, (size, _) in self.blocks.items()))
        for page in sorted(self.pages - used):
            self.pages.remove(page)
            self.record("segment_unmap", self.PAGE, 0, stack, addr=page * self.PAGE)

    def malloc(self, requested, stack, stream=0):
        address = self.PAGE
        for start, (size, _) in sorted(self.blocks.items()):
            if start - address >= requested:
                break
            address = start + size
        wanted = self.pages_of(address, requested)
        if len(self.pages | wanted) * self.PAGE > self.capacity:
            self.empty_cache(stack)
        if len(self.pages | wanted) * self.PAGE > self.capacity:
            self.record("oom", requested, 0, stack, device_free=self.capacity - self.reserved())
            raise OutOfMemory
        for page in sorted(wanted - self.pages):
            self.pages.add(page)
            self.record("segment_map", self.PAGE, 0, stack, addr=page * self.PAGE)
        self.blocks[address] = requested, stack
        self.record("alloc", requested, 0, stack, addr=address)
        return address

    def request_free(self, address, stack):
        self.record("free_requested", self.blocks[address][0], 0, stack, addr=address)

    def complete_free(self, address, stack):
        self.record("free_completed", self.blocks.pop(address)[0], 0, stack, addr=address)

    def snapshot(self):
        """Each run of mapped pages is a segment. Free blocks are left out."""
        segments = []
        for page in sorted(self.pages):
            if page - 1 not in self.pages:
                segments.append(
                    {"address": page * self.PAGE, "total_size": 0, "is_expandable": True, "blocks": []}
                )
            segments[-1]["total_size"] += self.PAGE
            segments[-1]["blocks"] += [
                unused(address, size)
                | {"state": "active_allocated", "requested_size": size, "frames": list(stack)}
                for address, (size, stack) in self.blocks.items()
                if address // self.PAGE == page
            ]
        return super().snapshot() | {"segments": segments}


def train(gpu, steps, layers=2):
    """A loop that leaks nothing."""
    training = simulate.Training(gpu, layers)
    for _ in range(steps):
        gpu.free([training.step()], simulate.in_loop(24))
    return gpu


def saved(folder, snapshot, protocol=4):
    path = folder / "snapshot.pickle"
    path.write_bytes(
        pickle.dumps(snapshot.snapshot() if isinstance(snapshot, Allocator) else snapshot, protocol)
    )
    return path


def with_frames(snapshot, change):
    """Replaces every stack with change(stack)."""
    blocks = [block for segment in snapshot["segments"] for block in segment["blocks"]]
    for record in blocks + snapshot["device_traces"][0]:
        record["frames"] = change(record["frames"])
    return snapshot
