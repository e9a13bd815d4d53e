"""Other packages' alpha-expansion, each from arrays in to labels out.

`PEERS[name](arrays)` lays the arrays out as that package wants them, which is not
timed, and returns the call to time: None if the package cannot state the problem.
"""

import multiprocessing
import time

import bkgco
import gco
import numba
import numpy as np
from maxflow import fastmin


def edge_list(arrays):
    """Unary, edges with a < b, weights and distance, as int32: GCO's fastest type.

    Float costs keep three decimals. Given floats, bkgco may never stop.
    """
    p, scale = arrays.problem(), 1 if arrays.unary.dtype.kind == "i" else 1000
    scaled = scale * p.unary, np.sort(p.edges, axis=1), scale * p.weights, p.distance
    return [np.rint(array).astype(np.int32, "C") for array in scaled]


def with_bkgco(arrays, move="expansion"):
    unary, edges, weights, distance = edge_list(arrays)
    ends = edges[:, 0].copy(), edges[:, 1].copy()

    def run():
        with bkgco.GCO(*unary.shape) as solver:
            solver.set_data_cost(unary)
            solver.set_smooth_cost(distance)
            solver.set_neighbors(ends, weights)
            getattr(solver, move)()
            return solver.get_labeling()

    return run


def with_gco_wrapper(arrays, move="expansion"):
    unary, edges, weights, distance = edge_list(arrays)
    return lambda: gco.cut_general_graph(
        edges, weights, unary, distance, algorithm=move, down_weight_factor=1
    )


def with_pymaxflow(arrays):
    weights = np.unique(arrays.problem().weights)
    if arrays.edges is not None or len(weights) > 1:
        return None  # its expansion knows only grids with one weight
    unary, table = (
        arrays.unary.astype(float),
        weights[0] * arrays.distance.astype(float),
    )
    return lambda: fastmin.aexpansion_grid(unary, table)


PEERS = {
    "bkgco": with_bkgco,
    "gco-wrapper": with_gco_wrapper,
    "PyMaxflow": with_pymaxflow,
}


def race(call, cutoff=None, patience=3, cores=None):
    """The least time of `call` and what it returned, or None after `cutoff` seconds.

    It runs in a process of its own: up to 50 times, or for `patience` seconds. Our
    solvers use at most `cores` there.
    """
    results, sender = multiprocessing.Pipe(duplex=False)

    def child():
        times = []
        numba.config.NUMBA_NUM_THREADS = cores or numba.config.NUMBA_NUM_THREADS
        while len(times) < 50 and sum(times) < patience:
            began = time.perf_counter()
            value = call()
            times.append(time.perf_counter() - began)
            sender.send(None)
        sender.send((min(times), value))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    outcome = None
    if results.poll(cutoff):
        while not (outcome := results.recv()):
            pass
    process.kill()
    process.join()
    return outcome
