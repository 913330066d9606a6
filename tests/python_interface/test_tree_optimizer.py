"""TreeOptimizer in opt_einsum, cotengra and quimb, against NumPy's values and those libraries' costs."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import cotengra as ctg
import numpy as np
import opt_einsum as oe
import pytest
import tensorbench as tb

pytestmark = pytest.mark.filterwarnings("error::tensorbench.ToolWarning")

EINSUMS = {
    "chain": ("ab,bc,cd,de->ae", [(2, 9), (9, 3), (3, 8), (8, 4)]),
    "implicit output": ("ab,bc,cd", [(2, 9), (9, 3), (3, 8)]),
    "hyper-indices": ("ax,bx,cxy,by,y->ay", [(2, 3), (4, 3), (5, 3, 2), (4, 2), (2,)]),
    "repeated indices": ("aab,bcc,cdd,ee->a", [(2, 2, 3), (3, 4, 4), (4, 5, 5), (3, 3)]),
    "scalars": (",a,,a->", [(), (3,), (), (3,)]),
    "only scalars": (",,->", [(), (), ()]),
    "outer products": ("a,b,c,d->dbca", [(2,), (3,), (4,), (5,)]),
    "equal terms": ("ab,ab,ab,ba->a", [(2, 3), (2, 3), (2, 3), (3, 2)]),
    "size one": ("ab,bc,cd->ad", [(1, 3), (3, 1), (1, 4)]),
    "broadcast": ("...ab,...bc,...cd->...ad", [(5, 1, 2, 3), (4, 3, 2), (1, 1, 2, 6)]),
    "empty axis": ("ab,bc,cd->ad", [(2, 0), (0, 3), (3, 4)]),
    "one operand": ("aab->b", [(2, 2, 3)]),
    "two operands": ("ab,bc->ca", [(2, 3), (3, 4)]),
}


def arrays_of(shapes):
    generator = np.random.default_rng(0)
    return [generator.normal(size=shape) for shape in shapes]


def quick(**settings):
    return tb.TreeOptimizer(moves=200_000, **settings)


@pytest.fixture(scope="module")
def lattice():
    """25 tensors, too many for the exact search. Every order has an intermediate of 4^5 elements or more."""
    inputs, output, shapes, sizes = ctg.utils.lattice_equation([5, 5], d_min=4)
    equation, arrays = ctg.utils.inputs_output_to_eq(inputs, output), arrays_of(shapes)
    value = np.einsum(equation, *arrays, optimize=("greedy", 2**24))
    return (inputs, output, sizes), equation, arrays, value


@pytest.mark.parametrize(("equation", "shapes"), EINSUMS.values(), ids=EINSUMS)
def test_values_equal_numpys(equation, shapes):
    arrays, optimizer = arrays_of(shapes), quick()
    expected = np.einsum(equation, *arrays)
    path = ctg.array_contract_path(
        *ctg.utils.parse_einsum_input((equation, *shapes), shapes=True, tuples=True)[:2],
        shapes=shapes,
        optimize=optimizer,
    )
    for value in (
        oe.contract(equation, *arrays, optimize=optimizer),
        oe.contract_expression(equation, *shapes, optimize=optimizer)(*arrays),
        ctg.einsum(equation, *arrays, optimize=optimizer),
        np.einsum(equation, *arrays, optimize=["einsum_path", *path]),
    ):
        np.testing.assert_allclose(value, expected, rtol=1e-10, strict=True)


@pytest.mark.parametrize("seed", range(6))
def test_small_networks_cost_no_more_than_after_cotengras_exhaustive_search(seed):
    inputs, output, _, sizes = ctg.utils.rand_equation(9, 3, n_out=2, n_hyper_in=1, d_max=7, seed=seed)
    best = ctg.OptimalOptimizer(search_outer=True).search(inputs, output, sizes)
    found = ctg.array_contract_tree(inputs, output, sizes, optimize=tb.TreeOptimizer(seconds=2))
    assert found.contraction_cost() <= best.contraction_cost()


def test_the_tree_is_the_command_lines_and_beats_greedy(tensorbench):
    inputs, output, shapes, sizes = ctg.utils.randreg_equation(50, 3, seed=1)
    Path("network.json").write_text(json.dumps({"inputs": inputs, "output": output, "size_dict": sizes}))
    summary = tensorbench.report("tree", "network.json", "--moves", 200_000, "--seed", 3)["summary"]
    tree = ctg.array_contract_tree(inputs, output, sizes, optimize=quick(seed=3))
    assert tree.contraction_cost() == summary["flops"]
    equation = ctg.utils.inputs_output_to_eq(inputs, output)
    ours, greedy = (
        oe.contract_path(equation, *shapes, shapes=True, optimize=optimize)[1].opt_cost
        for optimize in (quick(), "greedy")
    )
    assert ours < greedy


def test_a_search_by_time(lattice):
    _, equation, arrays, expected = lattice
    optimizer = tb.TreeOptimizer(seconds=0.05, minimize="time", dtype="float64", threads=1)
    assert oe.contract(equation, *arrays, optimize=optimizer) == pytest.approx(expected, rel=1e-9)


def test_labels_of_any_hashable_type():
    a, b, c, d = 1, "1", ("x", 2), frozenset({None})
    inputs, sizes = [(a, b), (b, c), (c, d)], {a: np.int64(9), b: 2, c: 9, d: 2, "unused": 5}
    assert quick()(inputs, (a, d), sizes) == [(1, 2), (0, 1)]
    assert quick().search(inputs, (a, d), sizes).contraction_cost() == 2 * 9 * 2 + 9 * 2 * 2
    arrays = arrays_of([(9, 2), (2, 9), (9, 2)])
    value = ctg.array_contract(arrays, inputs, (d, a), optimize=quick())
    np.testing.assert_allclose(value, np.linalg.multi_dot(arrays).T)


@pytest.mark.parametrize("name", ["one operand", "two operands"])
def test_a_tree_of_the_operands_that_the_libraries_keep_to_themselves(name):
    equation, shapes = EINSUMS[name]
    inputs, output = ctg.utils.eq_to_inputs_output(equation)
    tree = quick().search(inputs, output, ctg.utils.shapes_inputs_to_size_dict(shapes, inputs))
    arrays = arrays_of(shapes)
    np.testing.assert_allclose(tree.contract(arrays), np.einsum(equation, *arrays))


def test_cotengra_gets_the_slices(lattice):
    network, equation, arrays, expected = lattice
    optimizer = quick(max_width=8)
    tree = ctg.array_contract_tree(*network, optimize=optimizer)
    assert tree.nslices > 1 and tree.max_size() <= 2**8
    assert ctg.einsum(equation, *arrays, optimize=optimizer) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("dtype", "element_bytes"), [(None, 16), ("float32", 4)])
def test_max_memory_holds_for_the_element_type(lattice, dtype, element_bytes):
    tree = quick(max_memory=f"{5 * element_bytes} KiB", dtype=dtype).search(*lattice[0])
    assert tree.nslices > 1 and tree.peak_size() <= 5 * 1024


@pytest.mark.parametrize("bound", [{"max_width": 8}, {"max_memory": "80 KiB"}])
def test_a_path_never_breaks_the_bound(lattice, bound):
    network, equation, arrays, _ = lattice
    with pytest.raises(tb.BadInput, match="without slices"):
        oe.contract(equation, *arrays, optimize=quick(**bound))
    with pytest.raises(tb.BadInput, match="without slices"):
        ctg.array_contract_path(*network, optimize=quick(**bound))


def largest_intermediate(equation, shapes, **options):
    return oe.contract_path(equation, *shapes, shapes=True, **options)[1].largest_intermediate


def test_opt_einsums_memory_limit_holds_to_the_element():
    # The cheapest order has an intermediate of 288 elements, and none has less than 84.
    einsum, optimizer = ("bf,acef,d,abcde->", [(6, 2), (4, 3, 4, 2), (7,), (4, 6, 3, 7, 4)]), quick()
    assert largest_intermediate(*einsum, optimize=oe.DynamicProgramming("size", search_outer=True)) == 84
    for limit in (None, -1, 288, "max_input"):
        assert largest_intermediate(*einsum, optimize=optimizer, memory_limit=limit) == 288
    for limit in (287, 84):
        with pytest.warns(tb.ToolWarning, match="a path cannot hold"):
            assert largest_intermediate(*einsum, optimize=optimizer, memory_limit=limit) <= limit
    with pytest.raises(tb.BadInput, match="84 elements, and 83 are allowed"):
        largest_intermediate(*einsum, optimize=optimizer, memory_limit=83)


def test_the_tighter_of_two_bounds_holds(lattice):
    _, equation, arrays, _ = lattice
    for max_width, limit in ((8, 2**20), (20, 2**8)):
        with pytest.raises(tb.BadInput, match="and 256 are allowed"):
            oe.contract(equation, *arrays, optimize=quick(max_width=max_width), memory_limit=limit)


def test_each_network_is_searched_once_and_pickles_keep_the_trees(lattice, monkeypatch):
    network, equation, arrays, expected = lattice
    optimizer = quick()
    path = optimizer(*network)
    copy = pickle.loads(pickle.dumps(optimizer))
    assert repr(copy) == "TreeOptimizer(moves=200000, minimize='flops')"
    optimizer(*network).clear()
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert optimizer(*network) == copy(*network) == path
        assert ctg.einsum(equation, *arrays, optimize=copy) == pytest.approx(expected, rel=1e-9)
    inputs = ["ab", "bc", "cd"]
    assert copy(inputs, "ad", dict(a=2, b=9, c=2, d=9)) == [(0, 1), (0, 1)]
    assert copy(inputs, "ad", dict(a=9, b=2, c=9, d=2)) == [(1, 2), (0, 1)]


def test_a_budget_in_moves_repeats_its_path_in_any_process(lattice):
    _, equation, arrays, _ = lattice
    code = f"""
import opt_einsum, tensorbench
optimizer = tensorbench.TreeOptimizer(moves=200_000)
shapes = {[array.shape for array in arrays]}
print(opt_einsum.contract_path({equation!r}, *shapes, shapes=True, optimize=optimizer)[0])"""
    path = oe.contract_path(equation, *arrays, optimize=quick())[0]
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{path}\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"minimize": "flop"}, "Did you mean 'flops'"),
        ({"seconds": 1, "moves": 1000}, "both budgets"),
        ({"seconds": -1}, "too small"),
        ({"max_memory": 10}, "No slices bring the peak down"),
    ],
)
def test_bad_settings_get_the_programs_message(lattice, settings, message):
    with pytest.raises(tb.BadInput, match=message):
        tb.TreeOptimizer(**settings)(*lattice[0])


def test_only_warnings_that_concern_the_caller_reach_it():
    einsum = "abde,ace,bcdf,f->", [(21, 8, 55, 10), (21, 41, 10), (8, 41, 55, 18), (18,)]
    with pytest.warns(tb.ToolWarning, match="as long as the one before"):
        tb.run("tree", equation=einsum[0], shapes=einsum[1], moves=200_000)
    largest_intermediate(*einsum, optimize=quick())
    with pytest.warns(tb.ToolWarning, match="at its peak"):
        quick(target="rtx-4090")(["ab", "bc", "cd"], "ad", dict.fromkeys("abcd", 10**5))


@pytest.fixture
def qtn(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling takes far longer than these tests.
    import quimb.tensor

    return quimb.tensor


def test_a_quimb_network(qtn, lattice):
    (inputs, _, _), _, arrays, expected = lattice
    network = qtn.TensorNetwork([qtn.Tensor(*pair) for pair in zip(arrays, inputs, strict=True)])
    assert network.contract(optimize=quick()) == pytest.approx(expected, rel=1e-9)
    bounded = quick(max_width=8)
    tree = network.contraction_tree(optimize=bounded)
    assert tree.nslices > 1 and tree.max_size() <= 2**8
    assert network.contract(optimize=bounded) == pytest.approx(expected, rel=1e-9)
    with pytest.raises(tb.BadInput, match="without slices"):
        network.contraction_path(optimize=bounded)


def test_a_quimb_amplitude(qtn):
    qubits, generator = 6, np.random.default_rng(0)
    circuit, state = qtn.Circuit(qubits), np.eye(2**qubits)[0].reshape([2] * qubits)
    for _ in range(24):
        pair = generator.choice(qubits, 2, replace=False).tolist()
        gate = np.linalg.qr(generator.normal(size=(4, 4)) + 1j * generator.normal(size=(4, 4)))[0]
        circuit.apply_gate_raw(gate, pair)
        state = np.moveaxis(np.tensordot(gate.reshape(2, 2, 2, 2), state, ([2, 3], pair)), [0, 1], pair)
    for optimizer in (quick(), quick(max_width=3)):
        amplitude = circuit.amplitude("011010", optimize=optimizer, simplify_sequence="R")
        assert amplitude == pytest.approx(state[0, 1, 1, 0, 1, 0], rel=1e-9)
    assert circuit.amplitude_rehearse("011010", optimize=optimizer, simplify_sequence="R")["tree"].nslices > 1
