"""Networks and trees made with cotengra, which is the oracle of these tests."""

import json
import pickle
import random

import cotengra

QUICK = ("--time-budget", 0.1, "--threads", 1, "--device", "cpu")


def tangled_network(seed, tensors=9):
    """Has hyper-indices, traces, dangling and size-1 indices, scalars and an output."""
    rng = random.Random(seed)
    labels = [cotengra.get_symbol(number) for number in range(2 * tensors)]
    inputs = [rng.choices(labels, k=rng.randint(0, 5)) for _ in range(tensors)]
    used = sorted({label for term in inputs for label in term})
    return inputs, rng.sample(used, seed % 4), {label: rng.randint(1, 4) for label in used}


def random_tree(seed, tensors=9):
    """A random path through a tangled network. Some are sliced, and some of those projected."""
    inputs, output, sizes = tangled_network(seed, tensors)
    rng = random.Random(seed)
    path = [rng.sample(range(left), 2) for left in range(tensors, 1, -1)]
    tree = cotengra.ContractionTree.from_path(inputs, output, sizes, path=path)
    for number, label in enumerate(rng.sample(sorted(sizes), seed % 5)):
        tree.remove_ind_(label, project=sizes[label] - 1 if number == 2 else None)
    return tree


def lattice(*sides, bond=2):
    inputs, output, _, sizes = cotengra.utils.lattice_equation(sides, d_min=bond)
    return inputs, output, sizes


def pickled(folder, value, protocol=4):
    path = folder / "tree.pkl"
    path.write_bytes(pickle.dumps(value, protocol))
    return path


def network_file(folder, network, **extra):
    path = folder / "network.json"
    path.write_text(json.dumps(dict(zip(("inputs", "output", "size_dict"), network, strict=True)) | extra))
    return path


def load_saved(path):
    saved = json.loads(path.read_text())
    tree = cotengra.ContractionTree.from_path(
        saved["inputs"], saved["output"], saved["size_dict"], path=saved["path"]
    )
    for label in saved["sliced"]:
        tree.remove_ind_(label)
    return tree
