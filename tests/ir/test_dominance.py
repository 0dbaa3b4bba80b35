"""Dominators of random graphs, against their definition."""

import random

from qpleat.ir.dominance import dominator_tree, post_order, pre_order


def reached(edges, without=None):
    found = {0} - {without}
    for _ in edges:
        found |= {to for node in found for to in edges[node] if to != without}
    return found


def test_a_node_is_below_just_those_that_every_path_to_it_passes():
    for seed in range(200):
        rng = random.Random(seed)
        edges = [rng.sample(range(1, 9), rng.randint(1, 3)) for _ in range(9)]
        assert sorted(post_order([0], edges.__getitem__)) == sorted(reached(edges))
        above = {0: set()}
        for node, parent in pre_order(dominator_tree(0, edges.__getitem__)):
            above[node] = above[parent] | {node}
        assert above == {
            node: {other for other in range(9) if node not in reached(edges, other)}
            for node in reached(edges)
        }
