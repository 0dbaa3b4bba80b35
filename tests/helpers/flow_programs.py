"""Classical programs in the flow dialect, and a reference interpreter for both of its forms.

What a program does is the sequence of its calls to `mark`. `coin` stands for a measurement.
"""

import random
from collections import Counter
from contextlib import contextmanager, suppress

from qpleat.diagnostics import UNKNOWN
from qpleat.dialects import arith, flow, func
from qpleat.ir import I1, I64, Block, Program, Region
from qpleat.ir.dominance import dominator_tree
from qpleat.passes.inline_regions import InlineRegions
from qpleat.passes.raise_regions import RaiseRegions
from qpleat.passmanager import Context
from qpleat.regions import edits


class Sketch:
    def __init__(self):
        self.program = Program(attributes={"entry": "main"})
        self.program.body.append(func.Function.new(UNKNOWN, "mark", [I64]))
        coin = self.program.body.append(func.Function.new(UNKNOWN, "coin", [], [I1]))
        coin.start.append(flow.Return(UNKNOWN, [edits.value_of(coin.start, True, UNKNOWN)]))
        self.main = self.program.body.append(func.Function.new(UNKNOWN, "main"))
        self.block = self.main.start

    def add(self, cls, **fields):
        return self.block.append(cls.create(UNKNOWN, **fields))

    def value(self, scalar):
        return edits.value_of(self.block, scalar, UNKNOWN)

    def compute(self, mnemonic, *operands):
        return edits.compute(self.block, mnemonic, *operands, location=UNKNOWN)

    def variable(self):
        return edits.declare(self.main, "v", I64, UNKNOWN)

    def load(self, variable):
        return self.block.append(edits.load(variable, UNKNOWN)).out

    def store(self, variable, scalar):
        self.block.append(edits.store(variable, self.value(scalar), UNKNOWN))

    def mark(self, scalar):
        self.add(func.Call, callee="mark", arguments=[self.value(scalar)], outs=[])

    def coin(self):
        return self.add(func.Call, callee="coin", arguments=[], outs=[I1]).outs[0]

    def branch(self, conditions, successors, assignments=None):
        edges = assignments or [{}] * len(successors)
        self.add(
            flow.Branch,
            successors=successors,
            conditions=conditions,
            targets=[variable for edge in edges for variable in edge],
            values=[self.value(value) for edge in edges for value in edge.values()],
            assigned=tuple(map(len, edges)),
        )

    def blocks(self, count):
        return [self.main.body.append(Block()) for _ in range(count)]

    def if_(self):
        return self.add(flow.If, condition=self.coin(), then=Region(), otherwise=Region())

    def for_(self, start, stop, step=1):
        start, stop = self.value(start), self.value(stop)
        return self.add(flow.For, start=start, stop=stop, step=step, body=Region(Block([I64])))

    def loop(self, inverted=False):
        regions = {name: Region() for name in ("initialiser", "condition", "body", "update")}
        loop = self.add(flow.Loop, inverted=inverted, **regions)
        with self.within(loop.condition):
            self.add(flow.Yield, value=self.coin())
        return loop

    @contextmanager
    def within(self, region):
        outer, self.block = self.block, region if isinstance(region, Block) else region.block
        yield
        self.block = outer


def nested_program(seed, graphs=False, jumps=True):
    rng, s = random.Random(seed), Sketch()
    variables = [s.variable() for _ in range(2)]

    def fill(region, values, depth, in_loop, may_jump=False):
        with s.within(region):
            values = list(values)
            for _ in range(rng.randint(1, 3)):
                statement(values, depth, in_loop)
            if may_jump and jumps and rng.random() < 0.35:
                s.add(rng.choice([flow.Return] + [flow.Break, flow.Continue] * 2 * in_loop))
        return values

    def statement(values, depth, in_loop):
        kind = rng.randrange(2 if depth == 0 else 8 if graphs else 7)
        if kind == 0:
            s.mark(s.compute("addi", rng.choice(values), rng.randrange(1000)))
        elif kind == 1:
            values.append(s.load(rng.choice(variables)))
            s.store(rng.choice(variables), s.compute("addi", rng.choice(values), 1))
        elif kind in (2, 3):
            op = s.if_()
            fill(op.then, values, depth - 1, in_loop, True)
            if kind == 3:
                fill(op.otherwise, values, depth - 1, in_loop)
        elif kind == 4:
            subject, cases = s.compute("andi", rng.choice(values), 3), [Region() for _ in range(3)]
            s.add(flow.Switch, subject=subject, labels=((0, 3), (1,)), cases=cases)
            for case in cases:
                fill(case, values, depth - 1, in_loop, case is cases[0])
        elif kind == 5:
            stop = rng.choice([rng.randint(-3, 4), s.compute("andi", rng.choice(values), 3)])
            op = s.for_(rng.randint(-1, 2), stop, rng.choice([1, 1, 2, -1]))
            fill(op.body, [*values, op.index], depth - 1, True)
        elif kind == 6:
            op = s.loop(rng.random() < 0.5)
            fill(op.body, values, depth - 1, True)
            for region in (op.initialiser, op.update):
                if rng.random() < 0.4:
                    fill(region, values, 0, False)
        else:
            blocks = [Block() for _ in range(rng.randint(2, 4))]
            s.add(flow.Graph, body=Region(blocks))
            shared = fill(blocks[0], values, 0, in_loop)
            for block in blocks:
                fill(block, shared, depth - 1, in_loop)
                with s.within(block):
                    if block is blocks[-1]:
                        s.add(rng.choice([flow.Exit] * 3 + [flow.Break, flow.Continue] * in_loop))
                    else:
                        s.branch([s.coin()], rng.choices(blocks[1:], k=2))

    values = [s.value(1)]
    for _ in range(3):
        statement(values, 3, False)
    s.mark(s.load(variables[0]))
    return s.program


def graph_program(seed, size):
    """Any graph, with values used wherever they dominate and assignments on its edges."""
    rng, s = random.Random(seed), Sketch()
    variables, blocks = [s.variable() for _ in range(2)], [s.block, *s.blocks(size)]
    reach = rng.choice([2, 4, size])
    edges = {}
    for i, block in enumerate(blocks):
        near = blocks[max(1, i - reach // 2) : i + reach + 1]
        edges[block] = rng.choices(near, k=rng.choice([1, 2, 2, 2, 2, 3, 0 if i > 2 else 2]))
        block.append(flow.Branch(UNKNOWN, successors=edges[block]))
    tree = dominator_tree(blocks[0])
    pending = [(block, []) for block in blocks if block is blocks[0] or block not in tree]
    while pending:
        s.block, values = pending.pop()
        s.block.last.erase()
        values = [*values[-5:], s.load(rng.choice(variables))]
        values.append(s.compute("addi", rng.choice(values), rng.randrange(1, 1000)))
        s.mark(s.compute("xori", rng.choice(values), values[-1]))
        targets = edges[s.block]
        if targets:
            assignments = [
                {v: rng.choice(values) for v in variables if rng.random() < 0.2} for _ in targets
            ]
            s.branch([s.coin() for _ in targets[1:]], targets, assignments)
        else:
            s.add(flow.Return)
        pending += [(child, values) for child in tree.get(s.block, ())]
    return s.program


class _Stop(Exception):
    pass


def trace(program, seed=0, limit=150):
    """The first calls of a run: each number marked, and each toss of the coin."""
    rng, events, held = random.Random(seed), [], {}

    def region(body):
        block = body.blocks[0]
        while True:
            for op in block:
                if isinstance(op, flow.Branch):
                    edge = [*(held[value] for value in op.conditions), True].index(True)
                    held.update({target: held[value] for target, value in op.assignments(edge)})
                    block = op.successors[edge]
                    break
                if jump := step(op):
                    return jump
            else:
                return None

    def step(op):
        given = [held[value] for value in op.operands]
        if isinstance(op, func.Call):
            events.append(given[0] if given else "coin")
            held.update(dict.fromkeys(op.results, not given and rng.random() < 0.5))
            if len(events) == limit:
                raise _Stop
        elif isinstance(op, (arith.Constant, arith.Compute)):
            held[op.results[0]] = op.evaluate(*given) if given else op.value
        elif isinstance(op, flow.Variable):
            held[op.out] = 0
        elif isinstance(op, flow.Load):
            held[op.out] = given[0]
        elif isinstance(op, flow.Store):
            held[op.variable] = given[1]
        elif isinstance(op, flow.If):
            return region(op.then if given[0] else op.otherwise)
        elif isinstance(op, flow.Switch):
            return region(op.cases[[*(given[0] in one for one in op.labels), True].index(True)])
        elif isinstance(op, flow.Graph):
            return None if isinstance(jump := region(op.body), flow.Exit) else jump
        elif isinstance(op, (flow.For, flow.Loop)):
            for _ in trips(op, given):
                if isinstance(jump := region(op.body), (flow.Break, flow.Return)):
                    return jump if isinstance(jump, flow.Return) else None
        else:
            return op
        return None

    def trips(op, given):
        if isinstance(op, flow.For):
            for index in range(given[0], given[1] + (1 if op.step > 0 else -1), op.step):
                held[op.index] = index
                yield
            return
        assert region(op.initialiser) is None
        skip = op.inverted
        while skip or held[region(op.condition).value]:
            yield
            skip = False
            assert region(op.update) is None

    with suppress(_Stop):
        region(func.entry(program).body)
    return events


def flattened(program):
    program = program.clone()
    InlineRegions().run(program, Context())
    program.verify()
    assert not program.uses_nested_regions
    return program


def raised(program):
    program = program.clone()
    RaiseRegions().run(program, Context())
    program.verify()
    assert not any(isinstance(op, (flow.Branch, flow.Graph)) for op in program.walk())
    return program


def census(program):
    """How many of each operation the entry has, and of variables by their labels."""
    ops = func.entry(program).walk()
    return Counter(op.label if isinstance(op, flow.Variable) else op.name for op in ops)


def depth(program):
    return max(sum(1 for _ in op.ancestors()) for op in program.walk()) - 1
