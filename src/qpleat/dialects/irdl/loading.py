"""Turns IRDL into dialects. Nothing is registered until every definition has been built."""

from __future__ import annotations

from functools import partial, reduce
from itertools import starmap
from operator import or_
from typing import TYPE_CHECKING, Any

from qpleat import ir, limits
from qpleat.diagnostics import Diagnostic, Source, warn
from qpleat.dialects.irdl import operations as ops
from qpleat.dialects.irdl.classes import Recipe, operation_class
from qpleat.dialects.irdl.operations import fault
from qpleat.ir import Block, Constraint, Context, Dialect, Operation, Program, Trait, Value, Var
from qpleat.ir.attributes import describe
from qpleat.ir.builtin import Module
from qpleat.ir.declaration import Arity, AttributeField, Field, Kind
from qpleat.ir.named_attributes import Attribute, opaque
from qpleat.ir.shared_constraint import Shared

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser

_MAX_CONSTRAINTS = 20_000
_GROUPS: dict[Kind, type[ops.Listing]] = {"operand": ops.Operands, "result": ops.Results}


def load(context: Context, definitions: Source | str | Program) -> list[Dialect]:
    """Registers the dialects that an IRDL text or program defines: all of them, or none."""
    if isinstance(definitions, Program):
        definitions.verify()
    else:
        known = {**context.dialects, "irdl": ops.dialect}
        definitions = Context(known.values(), context.allow_unregistered).parse(definitions)
    dialects = _Loader(context).dialects(definitions)
    context.register(*dialects)
    return dialects


class _Loader:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._families: dict[Operation, ir.TypeDefinition] = {}
        self._symbols: dict[Block, dict[str, ops.Definition | Module]] = {}

    def dialects(self, program: Program) -> list[Dialect]:
        made = {op: Dialect(op.sym_name) for op in ops.dialects_in(program)}
        names = set(self.context.dialects)
        for op, dialect in made.items():
            if not op.external:
                if dialect.name in names:
                    message = f"a dialect named '{dialect.name}' is already registered"
                    raise fault(op, message, "rename it, or load it into another context")
                names.add(dialect.name)
            for item in op.body.block:
                if isinstance(item, (ops.TypeOp, ops.AttributeOp)):
                    self._declare(dialect, item)
        for op, dialect in made.items():
            for item in op.body.block:
                if isinstance(item, ops.OperationOp):
                    dialect.operation(operation_class(self._recipe(dialect, item)))
                elif isinstance(item, (ops.TypeOp, ops.AttributeOp)):
                    for name, _, constraint in _Constraints(self, item).entries(ops.Parameters):
                        self._families[item].parameters[name] = constraint
        return [dialect for op, dialect in made.items() if not op.external]

    def _declare(self, dialect: Dialect, item: ops.Definition) -> None:
        """Makes a family with its parameters unconstrained, so that any definition can name it."""
        listing = item.part(ops.Parameters)
        declare = dialect.type if isinstance(item, ops.TypeOp) else dialect.attribute
        names = listing.field_names if listing else ()
        family = self._families[item] = declare(item.sym_name, **dict.fromkeys(names, ir.Any()))
        family.summary = item.summary
        if isinstance(item, ops.AttributeOp) and item.opaque:
            if len(names) != 1:
                raise fault(item, "an opaque attribute must have one parameter")
            dialect.readers[family.label] = partial(_read_opaque, family.name)

    def _recipe(self, dialect: Dialect, item: ops.OperationOp) -> Recipe:
        constraints = _Constraints(self, item)
        fields: list[Field[Any, Any] | AttributeField[Any]] = []
        for kind, cls in _GROUPS.items():
            for name, arity, constraint in constraints.entries(cls):
                fields.append(_named(name, Field(kind, arity, constraint)))
        fields += _regions(item, constraints)
        # Of two entries with one name, MLIR keeps the last.
        attributes: dict[str, AttributeField[Any]] = {
            name: AttributeField(each, None) if arity == "optional" else AttributeField(each)
            for name, arity, each in constraints.entries(ops.Attributes)
        }
        fields += starmap(_named, attributes.items())
        traits = frozenset(trait for trait in Trait if trait.name.lower() in item.attributes)
        name = f"{dialect.name}.{item.spelled or item.sym_name}"
        if name in dialect.operations:
            raise fault(item, f"'{name}' is already defined", "rename one of them")
        return Recipe(
            name, fields, traits, not item.no_terminator, bool(item.properties), item.summary
        )

    def by_name(self, op: Operation, label: str) -> ir.TypeWrapper:
        if found := self.context.wrapper(label):
            return found
        help = "name a definition in the same text by its symbol, as in @dialect::@name"
        raise fault(op, f"nothing named {describe(label)} is registered", help)

    def by_symbol(self, op: Operation, symbol: Attribute) -> ir.TypeWrapper:
        """Looks beside the enclosing dialect, as MLIR does, and then in the context."""
        block = next(o for o in op.ancestors() if isinstance(o, ops.DialectOp)).parent
        path, found = symbol.parameters, None
        for depth, name in enumerate(path):
            assert block is not None
            if block not in self._symbols:
                self._symbols[block] = ops.symbols_of(block)
            found = self._symbols[block].get(name)
            if found is None:
                if depth == 0 and len(path) == 2:
                    for sigil in "!#":
                        if wrapper := self.context.wrapper(sigil + ".".join(path)):
                            return wrapper
                break
            block = found.body.block
        if found is None or found not in self._families:
            help = "define it, or check its spelling; a symbol starts with its dialect"
            raise fault(op, f"{symbol} is not a type or an attribute that is defined", help)
        return self._families[found]


class _Constraints:
    """The constraints of one definition.

    Every value is a variable, but one that is reached only once needs no binding, and is left out
    of the bindings and of messages. One that is reached along several paths is `Shared`.
    """

    def __init__(self, loader: _Loader, definition: ops.Definition) -> None:
        self._loader, self._definition = loader, definition
        self._built: dict[Value, Constraint] = {}
        numbers: dict[Var, int] = {}
        within: dict[Value, int] = {}
        body = [op for op in definition.body.block if isinstance(op, ops.ConstraintOp)]
        if len(body) > _MAX_CONSTRAINTS:
            what = "constraints in one definition"
            raise limits.exceeded(what, _MAX_CONSTRAINTS, definition.location, "use fewer")
        repeated = _repeated(definition)
        depths: dict[Value, int] = {}
        for number, op in enumerate(body):
            value, constraint = op.output, self._build(op)
            depths[value] = 1 + max([depths[part] for part in op.operands], default=0)
            if depths[value] > limits.MAX_NESTING:
                what = "levels of nested constraints"
                raise limits.exceeded(what, limits.MAX_NESTING, op.location, "nest less deeply")
            inside = reduce(or_, [within[part] for part in op.operands], 0)
            if value in repeated and not isinstance(op, ops.Is):
                if depths[value] > 2:
                    constraint = Shared(constraint, numbers, inside)
                if not op.fresh:
                    constraint = Var(value.hint or str(number), constraint)
                    inside |= 1 << numbers.setdefault(constraint, len(numbers))
            self._built[value], within[value] = constraint, inside

    def of(self, user: Operation) -> list[Constraint]:
        for position, value in enumerate(user.operands):
            if value not in self._built:
                raise fault(user, f"operand {position} is no constraint of this definition")
        return [self._built[value] for value in user.operands]

    def entries(self, cls: type[ops.Listing]) -> list[tuple[str, Arity, Constraint]]:
        """What the definition's listing of this kind has, if there is one."""
        if (listing := self._definition.part(cls)) is None:
            return []
        return list(zip(listing.field_names, listing.arities, self.of(listing), strict=True))

    def _build(self, op: ops.ConstraintOp) -> Constraint:
        loader, parts = self._loader, self.of(op)
        match op:
            case ops.Is():
                return ir.Is(op.expected)
            case ops.AnyOf():
                return ir.AnyOf(*parts)
            case ops.AllOf():
                return ir.AllOf(*parts)
            case ops.Base():
                if op.base_name is None:
                    return ir.Base(loader.by_symbol(op, op.base_ref))
                return ir.Base(loader.by_name(op, op.base_name))
            case ops.Parametric():
                family = loader.by_symbol(op, op.base_type)
                if len(parts) != family.parameter_count:
                    help = "give each parameter one constraint"
                    raise fault(op, family.count_mismatch(len(parts)), help)
                return family.of(*parts)
            case ops.Predicate():
                registered = loader.context.constraint(op.pred)
                if registered is None:
                    help = "check its spelling, or add it with Context.register_constraint"
                    raise fault(op, f"no constraint named {describe(op.pred)} is registered", help)
                return ir.Predicate(op.pred, partial(_meets, registered))
        return ir.Any()


def _named(name: str, field: Any) -> Any:
    field.name = name
    return field


def _read_opaque(name: str, parser: Parser) -> Attribute:
    if not parser.peek("<"):
        raise parser.expected("'<'")
    return Attribute(name, [opaque(parser.balanced()[1:-1])])


def _meets(constraint: Constraint, value: object) -> bool:
    return constraint.accepts(value, {})


def _repeated(definition: ops.Definition) -> set[Value]:
    """The values that checking one operation or type may reach more than once."""
    seen: set[Value] = set()
    repeated: set[Value] = set()
    for op in reversed(definition.body.block):
        arities = op.arities if isinstance(op, ops.Listing) else None
        # A variable checks its parts only when it is bound; these do so each time.
        again = isinstance(op, ops.RegionOp) or "fresh" in op.attributes
        again = again and not repeated.isdisjoint(op.results)
        for position, value in enumerate(op.operands):
            if again or value in seen or (arities and arities[position] == "variadic"):
                repeated.add(value)
            seen.add(value)
    return repeated


def _regions(item: ops.OperationOp, constraints: _Constraints) -> list[Field[Any, Any]]:
    """A region for each `irdl.region`, in their order: to MLIR, `irdl.regions` only names them."""
    declared = [op for op in item.body.block if isinstance(op, ops.RegionOp)]
    listing = item.part(ops.Regions)
    listed = listing.args if listing else ()
    if listed != tuple(op.output for op in declared):
        message = (
            f"'{item.sym_name}' has one region for each irdl.region, in their order,"
            " which is not what irdl.regions lists"
        )
        help = "list each irdl.region once, in the order in which they are written"
        warn(Diagnostic("warning", "RegionOrder", message, (listing or item).location, help))
    places = {value: position for position, value in enumerate(listed)}
    names, arities = (listing.field_names, listing.arities) if listing else ((), [])
    fields: list[Field[Any, Any]] = []
    for number, op in enumerate(declared):
        place = places.get(op.output)
        arguments = tuple(constraints.of(op)) if op.constrainedArguments else None
        arity = "single" if place is None else arities[place]
        fields.append(Field("region", arity, None, op.size, arguments))
        fields[-1].name = f"region{number}" if place is None else names[place]
    return fields
