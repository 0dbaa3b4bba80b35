"""Random dialects in MLIR's spelling, and programs that mostly obey them.

The alternatives of an any_of never overlap here, which keeps to what mlir-opt loads and decides
without depending on a failed branch's bindings.
"""

import random
from typing import NamedTuple

TYPES = ["i1", "i32", "i64", "si32", "f32", "f64", "index", "complex<f32>", "(i1) -> i1"]
ATTRIBUTES = ["1", "1 : i32", "1 : i64", "true", "1.0", "1.0 : f32", '"a"', "[1]", "unit", "@s"]
BUILT_IN = {
    "!builtin.integer": ["i1", "i32", "si32"],
    "!builtin.f32": ["f32"],
    "!builtin.complex": ["complex<f32>"],
    "#builtin.integer": ["1", "2 : i32", "true"],
    "#builtin.float": ["1.0", "1.0 : f32"],
    "#builtin.string": ['"a"', '"b"'],
    "#builtin.array": ["[1]", "[]"],
    "#builtin.type": TYPES,
}
PRODUCE = '"other.make"() : () -> ({})'


class Node(NamedTuple):
    name: str
    kind: str
    subject: str | None
    parts: tuple
    families: frozenset | None  # What it can match; None if mlir-opt cannot tell.


class Body:
    """The constraints of one definition."""

    def __init__(self, rng, families, types_only):
        self.rng, self.families, self.types_only = rng, families, types_only
        self.nodes, self.lines = [], []
        for _ in range(rng.randint(2, 8)):
            self.add()

    def add(self):
        rng, nodes = self.rng, self.nodes
        kind = rng.choice(["is", "is", "any", "base", "parametric", "any_of", "any_of", "all_of"])
        allowed = "!" if self.types_only else "!#"
        own = [name for name in self.families if name[0] in allowed]
        subject, parts, families = None, (), None
        if kind == "base":
            subject = rng.choice(own * 2 + [name for name in BUILT_IN if name[0] in allowed])
            text = f'base "{subject}"' if subject in BUILT_IN else f"base {symbol(subject)}"
        elif kind == "parametric" and nodes and own:
            subject = rng.choice(own)
            parts = tuple(rng.choice(nodes) for _ in self.families[subject][1])
            families = frozenset({subject})
            text = f"parametric {symbol(subject)}<{names(parts)}>"
        elif kind == "any_of" and (parts := self.disjoint()):
            families = frozenset().union(*(part.families for part in parts))
            text = f"any_of({names(parts)})"
        elif kind == "all_of" and nodes:
            first = rng.choice(nodes)
            wider = [node for node in nodes if node.kind == "any" or first in node.parts]
            parts, families = (first, rng.choice(wider or nodes)), first.families
            text = f"all_of({names(parts)})"
        elif kind == "any":
            text = "any"
        else:
            kind, subject = "is", rng.choice(TYPES if self.types_only else TYPES + ATTRIBUTES)
            families, text = frozenset({subject.replace("1 : i64", "1")}), f"is {subject}"
        nodes.append(Node(f"%c{len(nodes)}", kind, subject, parts, families))
        self.lines.append(f"{nodes[-1].name} = irdl.{text}")

    def disjoint(self):
        parts, seen = [], set()
        for node in self.rng.sample(self.nodes, len(self.nodes)):
            if node.families and not node.families & seen and len(parts) < 3:
                parts.append(node)
                seen |= node.families
        return tuple(parts)

    def pick(self, most):
        return [self.rng.choice(self.nodes[-5:]) for _ in range(self.rng.randint(0, most))]

    def sample(self, node, bound):
        """A value that probably meets the constraint."""
        rng = self.rng
        if rng.random() < 0.03:
            return rng.choice(TYPES if self.types_only else TYPES + ATTRIBUTES)
        if node.name in bound and rng.random() < 0.9:
            return bound[node.name]
        if node.kind == "is":
            value = node.subject
        elif node.kind == "any":
            value = rng.choice(TYPES)
        elif node.kind in ("any_of", "all_of"):
            part = rng.choice(node.parts) if node.kind == "any_of" else node.parts[0]
            value = self.sample(part, bound)
        elif node.subject in BUILT_IN:
            value = rng.choice(BUILT_IN[node.subject])
        else:
            body, parts = self.families[node.subject]
            if node.kind == "parametric":
                body, parts = self, node.parts
            inner = bound if body is self else {}
            values = ", ".join(body.sample(part, inner) for part in parts)
            value = f"{node.subject}<{values}>" if values else node.subject
        bound[node.name] = value
        return value


class RandomOperation:
    def __init__(self, rng, name, families):
        self.rng, self.name = rng, name
        self.body = body = Body(rng, families, types_only=rng.random() < 0.8)
        arities = ["single"] * 4 + ["optional", "variadic"]
        self.operands = [(rng.choice(arities), node) for node in body.pick(3)]
        self.results = [(rng.choice(arities), node) for node in body.pick(2)]
        self.attributes = body.pick(2)
        self.regions = [
            (rng.choice([None, body.pick(2)]), rng.choice([None, 1, 2]))
            for _ in range(rng.choice([0, 0, 0, 1, 2]))
        ]

    def definition(self):
        lines = list(self.body.lines)
        for kind, fields in ("operands", self.operands), ("results", self.results):
            listed = [f"{kind}{i}: {arity} {node.name}" for i, (arity, node) in enumerate(fields)]
            lines.append(f"irdl.{kind}({', '.join(listed)})")
        if listed := [f'"a{i}" = {node.name}' for i, node in enumerate(self.attributes)]:
            lines.append(f"irdl.attributes {{{', '.join(listed)}}}")
        for i, (arguments, size) in enumerate(self.regions):
            shape = "" if arguments is None else f"({names(arguments)})"
            lines.append(f"%r{i} = irdl.region{shape}" + (f" with size {size}" if size else ""))
        listed = [f"r{i}: %r{i}" for i in range(len(self.regions))]
        return block(f"irdl.operation @{self.name}", [*lines, f"irdl.regions({', '.join(listed)})"])

    def program(self):
        rng, bound = self.rng, {}
        attributes = [
            f"a{i} = {self.body.sample(node, bound)}"
            for i, node in enumerate(self.attributes)
            if rng.random() < 0.97
        ]
        inputs = self.values("operand", self.operands, bound, attributes)
        outputs = self.values("result", self.results, bound, attributes)
        regions = [self.region(*shape, bound) for shape in self.regions if rng.random() < 0.97]
        lines = [f"%v{i} = {PRODUCE.format(type)}" for i, type in enumerate(inputs)]
        operands = ", ".join(f"%v{i}" for i in range(len(inputs)))
        held = f" ({', '.join(regions)})" if regions else ""
        lines.append(
            f'"d.{self.name}"({operands}){held} {{{", ".join(attributes)}}}'
            f" : ({', '.join(inputs)}) -> ({', '.join(outputs)})"
        )
        return "\n".join(lines)

    def values(self, kind, fields, bound, attributes):
        rng = self.rng
        counts = {"single": [1], "optional": [0, 1], "variadic": [0, 1, 2, 3]}
        sizes = [rng.choice(counts[arity]) + (rng.random() < 0.02) for arity, _ in fields]
        types = [
            self.body.sample(node, bound)
            for (_, node), size in zip(fields, sizes, strict=True)
            for _ in range(size)
        ]
        if sum(arity != "single" for arity, _ in fields) > 1 and rng.random() < 0.95:
            sizes[0] += rng.choice([0] * 20 + [1, -1])
            width = rng.choice([32] * 20 + [64])
            listed = ", ".join(map(str, sizes))
            attributes.append(f"{kind}_segment_sizes = array<i{width}: {listed}>")
        return types

    def region(self, arguments, size, bound):
        rng = self.rng
        count = size if size and rng.random() < 0.9 else rng.randint(0, 2)
        if not count:
            return "{}"
        end = rng.choice(['"other.end"() : () -> ()'] * 20 + [""])
        types = [self.body.sample(node, bound) for node in arguments or ()]
        listed = ", ".join(f"%b{i}: {type}" for i, type in enumerate(types))
        others = "".join(f" ^b{i}: {end}" for i in range(1, count))
        return f"{{ ^b0({listed}): {end}{others} }}"


def symbol(family):
    return "@" + family[1:].replace(".", "::@")


def names(nodes):
    return ", ".join(node.name for node in nodes)


def block(head, lines):
    return head + " {\n" + "\n".join(lines) + "\n}"


def random_case(seed, operations=8, programs=6):
    """The text of two dialects, and some programs."""
    rng = random.Random(seed)
    families, items = {}, {"d": [], "e": []}
    for number in range(5):
        dialect, sigil = rng.choice("de"), rng.choice("!!#")
        body = Body(rng, dict(families), types_only=rng.random() < 0.5)
        parameters = body.pick(2)
        if rng.random() < 0.6:
            loose = [Node(f"%p{i}", "any", None, (), None) for i in range(len(parameters))]
            body.lines += [f"{node.name} = irdl.any" for node in loose]
            parameters = loose
        listed = ", ".join(f"p{i}: {node.name}" for i, node in enumerate(parameters))
        head = f"irdl.{'type' if sigil == '!' else 'attribute'} @t{number}"
        items[dialect].append(block(head, [*body.lines, f"irdl.parameters({listed})"]))
        families[f"{sigil}{dialect}.t{number}"] = body, parameters
    made = [RandomOperation(rng, f"op{number}", families) for number in range(operations)]
    items["d"] += [operation.definition() for operation in made]
    rng.shuffle(items["d"])
    text = "\n".join(block(f"irdl.dialect @{name}", lines) for name, lines in items.items())
    return text, [operation.program() for operation in made for _ in range(programs)]
