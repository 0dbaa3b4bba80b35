"""Scopes and calls: a frame for each function that is run, and what the frames share."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from qpleat.diagnostics import Location
from qpleat.frontends.python.bits import Bits, BitsType
from qpleat.frontends.python.captures import MISSING, Captures
from qpleat.frontends.python.containers import Heap, Once, contents
from qpleat.frontends.python.expressions import MAX_TRIPS, both, evaluate, listed, too_long
from qpleat.frontends.python.signals import BUILDER, here, refusal
from qpleat.frontends.python.source import Definition, Text
from qpleat.frontends.python.standard import ON_BITS, REFUSED, is_instance
from qpleat.frontends.python.statements import ALWAYS, Path, Poison, run
from qpleat.limits import MAX_NESTING, exceeded


class Session:
    """What the frames of one circuit have in common. `resolve` makes calls to other circuits."""

    def __init__(self, captures: Captures, resolve: Callable[[Any], Any]) -> None:
        self.captures, self.resolve = captures, resolve
        self.heap = Heap()
        self.trips = 0
        self.callers: list[Frame] = []
        self.helpers: dict[FunctionType, tuple[Text, Definition | None]] = {}


class Frame:
    """`function` holds the captured names; `parent` is the scope around a nested definition."""

    convert: Callable[[Any], Any]

    def __init__(
        self, session: Session, function: FunctionType, text: Text, parent: Frame | None = None
    ) -> None:
        self.session, self.function, self.text, self.parent = session, function, text, parent
        self.heap, self.guard = session.heap, ALWAYS
        """`guard` is true for the inputs that get here, of those that entered the function."""
        self.variables: dict[str, Any] = {}
        self.outer_guard = session.callers[-1].path() if session.callers else ALWAYS
        self.enclosing: Mapping[str, Any] = parent.enclosing if parent else {}
        """Variables around the function that only its annotations may name."""
        self.returns: list[tuple[Path, Any]] = []
        self.loops: list[tuple[list[Path], list[Path]]] = []
        """For each enclosing loop, the paths that broke out, and those that continued."""
        self.is_captured = False
        """Whether a nested function may read the variables after the return."""

    def path(self) -> Bits:
        """True for the inputs that get here."""
        return both(self.outer_guard, self.guard)

    def point_at(self, node: ast.expr | ast.stmt) -> None:
        location: Location | None = getattr(node, "location", None)
        if location is None or location.source is not self.text.source:
            location = self.text.at(node.lineno, node.col_offset)
            vars(node)["location"] = location
        BUILDER.get().location = location

    def look_up(self, name: str) -> Any:
        frame: Frame | None = self
        while frame is not None:
            found = frame.variables.get(name, MISSING)
            if type(found) is Poison:
                help = "give it a value of one kind on every path"
                raise refusal(f"`{name}` cannot be used: {found.reason}", help, "Unassigned")
            if found is not MISSING:
                return found
            frame = frame.parent
        found = self.session.captures.read(self.function, name)
        if found is MISSING:
            raise refusal(f"`{name}` is not defined", "define it before this is used", "Undefined")
        self.heap.note(found, None)
        return found

    def annotation(self, node: ast.expr) -> Any:
        scope = self.inner()
        own = self.function.__code__.co_varnames + self.function.__code__.co_cellvars
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        scope.variables = {n: self.enclosing[n] for n in names - {*own} if n in self.enclosing}
        return evaluate(scope, node)

    def inner(self) -> Frame:
        """A scope for a comprehension."""
        frame = Frame(self.session, self.function, self.text, self)
        frame.outer_guard = self.path()
        return frame

    def tick(self) -> None:
        self.session.trips += 1
        if self.session.trips > MAX_TRIPS:
            raise too_long()

    def capture(self) -> None:
        frame: Frame | None = self
        while frame is not None:
            frame.is_captured, frame = True, frame.parent

    def closure(self, tree: Definition) -> Closure:
        self.capture()
        # Python makes the signature, from a copy of the parameters that has no body.
        bare = ast.parse(f"lambda {ast.unparse(_without_values(tree.args))}: 0", mode="eval")
        model = eval(compile(bare, "", "eval"), {})
        model.__defaults__ = tuple(map(partial(evaluate, self), tree.args.defaults))
        pairs = zip(tree.args.kwonlyargs, tree.args.kw_defaults, strict=True)
        model.__kwdefaults__ = {each.arg: evaluate(self, value) for each, value in pairs if value}
        return Closure(partial(Frame, self.session, self.function, self.text, self), tree, model)

    def call(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        self.tick()
        callers = self.session.callers
        if len(callers) >= MAX_NESTING:
            raise exceeded("nested calls", MAX_NESTING, here(), "recurse only on constants")
        callers.append(self)
        try:
            return self._call(self.session.resolve(function), arguments, keywords)
        finally:
            callers.pop()

    def _call(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(function, (Closure, BitsType)) or function is len:
            return function(*arguments, **keywords)
        if any(function is refused for refused in REFUSED):
            help = "a circuit only computes; do this outside the function"
            raise refusal(f"a classical function cannot call `{function.__name__}`", help)
        if function is isinstance:
            return is_instance(*arguments)
        if function is map and arguments:
            callback, arguments = arguments[0], arguments[1:]
            return self._once(map(lambda *given: self.call(callback, list(given), {}), *arguments))
        if any(function is each for each in (enumerate, reversed, zip)):
            return Once(function(*arguments, **keywords))
        arguments = [listed(each) if isinstance(each, Once) else each for each in arguments]
        given = getattr(function, "__self__", None), arguments, keywords
        if any(isinstance(each, (Bits, Closure)) for each in contents(given)):
            if isinstance(function, MethodType) and not isinstance(function.__self__, Bits):
                function, arguments = function.__func__, [function.__self__, *arguments]
            if helper := self._helper(function):
                return helper(*arguments, **keywords)
            function = next((own for key, own in ON_BITS.items() if key is function), function)
            arguments = list(map(self._callback, arguments))

        def perform() -> Any:
            result = function(*arguments, **keywords)
            return self._once(listed(result)) if isinstance(result, Iterator) else result

        return self.heap.watching(given, self.path(), perform)

    def _once(self, items: Iterable[Any]) -> Once:
        """An iterator whose items exist on the paths that get here, wherever they are read."""
        path = self.path()

        def noted(item: Any) -> Any:
            self.heap.note(item, lambda: path)
            return item

        return Once(map(noted, items))

    def _callback(self, argument: Any) -> Any:
        """A function that `map` or the like will call is called as it would be from here."""
        resolved = self.session.resolve(argument)
        is_ours = resolved is not argument or any(key is argument for key in ON_BITS)
        if is_ours or isinstance(argument, FunctionType):
            return lambda *given, **keywords: self.call(argument, list(given), keywords)
        return argument

    def _helper(self, function: Any) -> Closure | None:
        """A user's plain function, to be read from its source as its caller is."""
        if not isinstance(function, FunctionType) or inspect.isgeneratorfunction(function):
            return None
        if str(function.__module__).startswith(f"{__package__}."):
            return None
        if function not in self.session.helpers:
            text = Text(function)
            self.session.helpers[function] = text, text.tree()
        text, tree = self.session.helpers[function]
        return (
            Closure(partial(Frame, self.session, function, text), tree, function) if tree else None
        )


class Closure:
    """A function whose body is run in place of each call. `model` has its signature."""

    def __init__(self, frame: Callable[[], Frame], tree: Definition, model: Any) -> None:
        self.frame, self.tree = frame, tree
        self.signature = inspect.signature(model, follow_wrapped=False)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        bound = self.signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        frame = self.frame()
        frame.variables.update(bound.arguments)
        return run(frame, self.tree, lambda value: value)


def _without_values(parameters: ast.arguments) -> ast.arguments:
    def bare(group: list[ast.arg]) -> list[ast.arg]:
        return [ast.arg(each.arg) for each in group]

    return ast.arguments(
        posonlyargs=bare(parameters.posonlyargs),
        args=bare(parameters.args),
        vararg=parameters.vararg and ast.arg(parameters.vararg.arg),
        kwonlyargs=bare(parameters.kwonlyargs),
        kw_defaults=[None] * len(parameters.kwonlyargs),
        kwarg=parameters.kwarg and ast.arg(parameters.kwarg.arg),
        defaults=[],
    )
