"""OpenQASM 3: a program's definitions and declarations."""

from __future__ import annotations

from qpleat.analysis.dependence import affected_by_measurement
from qpleat.backends.formulas import Expression
from qpleat.backends.openqasm import casts
from qpleat.backends.openqasm.assigned import seen_unassigned
from qpleat.backends.openqasm.expressions import type_name, unsupported
from qpleat.backends.openqasm.gates import INDENT, GateWriter, Piece, application, is_unitary
from qpleat.backends.openqasm.names import Names
from qpleat.backends.openqasm.statements import Body, Callee
from qpleat.backends.placement import Placement
from qpleat.dialects import arith, flow, func, quantum
from qpleat.dialects.kinds import ANGLE, BIT, PLAIN, Kind
from qpleat.ir import F64, I1, I64, Operation, Program, Value

_ZEROS = {I1: "false", I64: "0", F64: "0.0"}
_MAX_LISTED_ZEROS = 16


def write_version_3(program: Program, unrolled: bool) -> list[Piece]:
    *functions, entry = func.callees_first(program)
    for function in (*functions, entry):
        if flow.is_state_machine(function.body):
            raise unsupported(function.start.last or function)
    writer = _Writer(functions, entry, unrolled)
    pieces = [piece for function in functions for piece in writer.definition(function)]
    pieces += writer.main(program, entry)
    return ['OPENQASM 3.0;\ninclude "stdgates.inc";\n', writer.gates.definitions, *pieces]


class _Writer:
    def __init__(self, functions: list[func.Function], entry: func.Function, unrolled: bool):
        self.gates = GateWriter(3, unrolled)
        self.names = Names(3)
        self.callees: dict[str, Callee] = {}
        self.failing = flow.failing(functions)
        wanted: dict[Value | str, str] = dict(_wanted_names(entry).items())
        self.globals = self.names.assign(wanted | {f.sym_name: f.sym_name for f in functions})
        # Definitions come before the global variables, so their own names avoid only one another's.
        self.function_names = Names(3)
        self.function_names.assign({f: self.globals[f.sym_name] for f in functions})

    def definition(self, function: func.Function) -> list[Piece]:
        placement, names = Placement(function), Names(3, self.function_names)
        kept = self._parameters(function) if self._is_gate(function, placement) else None
        callee, arguments = Callee(self.globals[function.sym_name], kept), function.start.arguments
        body = Body(placement, names, self.gates, self.callees, 1)
        local = names.assign(_wanted_names(function))
        parameters = [arguments[position] for position in kept or ()]
        if parameters != sorted(parameters, key=local.__getitem__):
            # Qiskit binds a gate's parameters in alphabetical order, not in that of the definition.
            width = len(str(len(parameters) - 1))
            local |= {v: names.fresh(f"p{i:0{width}}_{local[v]}") for i, v in enumerate(parameters)}
        body.values.known |= {v: Expression(name, is_bit=_is_bit(v)) for v, name in local.items()}
        body.block(function.start)
        self.callees[function.sym_name] = callee
        if kept is not None:
            angles = [local[value] for value in parameters]
            qubits = [local[value] for value in arguments if value.type != F64]
            head = f"gate {application(callee.name, angles, qubits)}"
        else:
            listed = ", ".join(f"{type_name(value.type)} {local[value]}" for value in arguments)
            result = "".join(f" -> {type_name(type)}" for type in function.function_type.results)
            head = f"def {callee.name}({listed}){result}"
        unassigned = seen_unassigned(function, self.failing)
        lines = [
            line
            for op in flow.variables(function)
            for line in _declaration(op, local[op.out], op.out in unassigned, names)
        ]
        lines += [f"bit {name};" for name in body.scratch]
        return [f"{head} {{\n", *(f"{INDENT}{line}\n" for line in lines), *body.out, "}\n"]

    def main(self, program: Program, entry: func.Function) -> list[Piece]:
        placement, names, variables = Placement(entry), self.globals, flow.variables(entry)
        outputs = [op for op in variables if op.is_output]
        # With no `output`, the global variables are the outputs: to have none, they must be local.
        is_scoped = not outputs and (
            any(_is_bit(op.out) for op in variables) or any(map(_may_measure, entry.walk()))
        )

        body = Body(placement, self.names, self.gates, self.callees, int(is_scoped))
        body.values.known |= {
            value: Expression(name, is_bit=_is_bit(value))
            for value, name in names.items()
            if isinstance(value, Value)
        }
        body.values.declared = {op.out: _kind(op) for op in outputs if _is_declared(op)}
        lines = []
        for value, kind in zip(entry.start.arguments, entry.kinds, strict=True):
            lines.append(f"input {casts.spelt(kind)} {names[value]};")
            held = Expression(names[value], is_bit=kind == BIT, is_angle=kind.name == "angle")
            body.values.known[value] = casts.read(ANGLE if held.is_angle else kind, held)
            body.values.angles |= {value: held} if value.type == F64 else {}
        body.is_entry = True
        body.block(entry.start)

        are_bits = all(_kind(op) == BIT or _kind(op).is_register for op in outputs)
        has_more = len(variables) > len(outputs) or body.scratch or body.has_temporaries
        qubits = quantum.allocations(entry)
        lines += [f"{type_name(op.out.type)} {names[op.out]};" for op in qubits]
        local: list[str] = []
        unassigned = seen_unassigned(entry, self.failing)
        # Not every reader takes a local array, so a table of constants stays outside.
        affected = affected_by_measurement(program) if is_scoped and variables else set()
        for op in variables:
            marked = bool(op.is_output and (has_more or not are_bits))
            declaration = _declaration(op, names[op.out], op.out in unassigned, self.names, marked)
            is_local = is_scoped and (op in affected or not _kind(op).shape)
            (local if is_local else lines).extend(declaration)
        local += [f"bit {name};" for name in body.scratch]
        local += [f"reset {names[op.out]};" for op in qubits if op.is_zero]
        lines += ["{", *(INDENT + line for line in local)] if is_scoped else local
        return [*(f"{line}\n" for line in lines), *body.out, *["}\n"] * is_scoped]

    def _parameters(self, gate: func.Function) -> tuple[int, ...]:
        """The positions of the angles that its text will name. Qiskit refuses any other."""
        used: set[Value] = set()
        for op in reversed(gate.start):
            if isinstance(op, quantum.Apply):
                terms = (term for row in op.circuit.rotations() for term in row.angle.terms)
                angles = op.angles
                used.update(angles[index] for index, _ in terms)
            elif isinstance(op, func.Call):
                used.update(op.arguments[at] for at in self.callees[op.callee].angles or ())
            elif not used.isdisjoint(op.results):
                used.update(op.operands)
        return tuple(at for at, value in enumerate(gate.start.arguments) if value in used)

    def _is_gate(self, function: func.Function, placement: Placement) -> bool:
        """Whether it can be a `gate`, whose body holds nothing but other gates."""

        def fits(op: Operation) -> bool:
            if isinstance(op, quantum.Apply):
                has_barrier = any(row.gate.is_barrier for row in op.circuit.census())
                return is_unitary(op.circuit) and not has_barrier
            if isinstance(op, func.Call):
                return self.callees[op.callee].angles is not None
            is_arithmetic = isinstance(op, (arith.Constant, arith.Compute))
            return isinstance(op, flow.Return) or (is_arithmetic and placement.is_silent(op))

        has_qubits = any(map(quantum.is_quantum, function.start.arguments))
        return function.is_gate and has_qubits and all(map(fits, function.start))


def _wanted_names(function: func.Function) -> dict[Value, str]:
    """Those that the outside sees come first, and so win a clash."""
    arguments, variables = function.start.arguments, flow.variables(function)
    wanted = {v: v.hint or ("q" if quantum.is_quantum(v) else "value") for v in arguments}
    wanted |= {op.out: op.label for op in variables if op.is_output}
    wanted |= {op.out: op.label for op in quantum.allocations(function)}
    return wanted | {op.out: op.label for op in variables}


def _is_bit(value: Value) -> bool:
    """Whether it is a variable to declare with `bit`: only those can be measured or packed."""
    op = value.owner
    if not isinstance(op, flow.Variable) or flow.element_type(value) != I1:
        return False
    return op.is_bit or not all(isinstance(user, (flow.Load, flow.Store)) for user in value.users)


def _may_measure(op: Operation) -> bool:
    """Whether it may give a measured value that no variable of the program holds."""
    if isinstance(op, quantum.Apply):
        return op.circuit.bits > len(op.bits)
    return isinstance(op, func.Call) and bool(op.results)


def _is_declared(op: flow.Variable) -> bool:
    """Whether it keeps a declared type. Only a register can be used as one word."""
    is_word = any(isinstance(user, (flow.Pack, flow.Unpack, flow.Matches)) for user in op.out.users)
    return bool(op.declared and op.is_output and not is_word and not op.kind.is_register)


def _kind(op: flow.Variable) -> Kind:
    if _is_declared(op):
        return op.kind
    shape = (flow.length(op.out),) * flow.ARRAY.matches(op.out.type)
    if _is_bit(op.out):
        return Kind("bit", shape[0] if shape else None)
    return PLAIN[flow.element_type(op.out)]._replace(shape=shape)


def _declaration(
    op: flow.Variable, name: str, zero: bool, names: Names, is_output: bool = False
) -> list[str]:
    kind, head = _kind(op), "output " * is_output
    type, element, size = casts.spelt(kind), kind.element, flow.length(op.out)
    plain = "0" if element == BIT else _ZEROS[kind.machine]
    value = casts.stored(element, Expression(plain), 0 if kind.machine == I64 else None).text
    if kind.shape and zero:
        if size > _MAX_LISTED_ZEROS or is_output:
            index = names.fresh("index")
            loop, at = f"for int {index} in [0:{size - 1}] {{", Expression(index)
            store = f"{INDENT}{name}[{casts.indices(kind.shape, at)}] = {value};"
            return [f"{head}{type} {name};", loop, store, "}"]
        for length in reversed(kind.shape):
            value = f"{{{', '.join([value] * length)}}}"
    if zero and not is_output:
        return [f"{type} {name} = {value};"]
    return [f"{head}{type} {name};", *[f"{name} = {value};"] * zero]
