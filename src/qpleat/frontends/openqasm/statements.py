"""Parses statements by recursive descent.

Where a statement may stand (`break` in a loop, `gate` at the top level) is not checked here.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from qpleat import limits
from qpleat.diagnostics import CompileError, Source
from qpleat.frontends.openqasm import syntax
from qpleat.frontends.openqasm.expressions import SCALAR_TYPES, ExpressionParser
from qpleat.frontends.openqasm.lexer import END, HARDWARE, NAME, NUMBER, STRING, keywords, locate
from qpleat.frontends.openqasm.syntax import Body, Expression, Place, Statement

__all__ = ["Scan", "StatementParser"]

Scan: TypeAlias = Callable[[int], tuple[int, int, Sequence[str]] | None]
"""From the offset of a statement to the end, line feeds and names of a run of gates there."""

_T = TypeVar("_T")

_MODIFIERS = ("ctrl", "negctrl", "inv", "pow")
_ASSIGNMENTS = frozenset(f"{op}=" for op in ("", *"+-*/%&|^~", "**", "<<", ">>"))
_EXPRESSION_STARTS = frozenset((NUMBER, STRING, HARDWARE, "(", "-", "!", "~", "true", "false"))
_OPERANDS_HELP = "separate operands with `,` and end the statement with `;`"

_BRAKET = re.compile(r"[^\S\n]*braket\b[^\w\n]*(\w*)", re.IGNORECASE)
# The namespace and the name of a directive, as in `simulator noise` and `qdk.qir.noise_intrinsic`.
_NOISE = re.compile(r"[^\S\n]*(\S+[^\S\n]+|\S*\.)?noise(\b|_)", re.IGNORECASE)


class StatementParser(ExpressionParser):
    """Methods that take a `place` start at the first token of a statement, which is there."""

    def __init__(self, source: Source, version: int, scan: Scan | None = None) -> None:
        super().__init__(source, version)
        self._scan = scan
        self._rules = _RULES[version]
        self._trivia = (";",) if version == 2 else ("pragma", "#pragma", "@")
        self._gates: set[str] = set()
        self.block_depth = 0

    def statements(self, closer: str) -> Iterator[Statement]:
        """The statements before `closer` or the end of the file."""
        scan = self._scan
        while True:
            if self.kind in self._trivia:
                self.skip_trivia()
            if self.kind == closer or self.kind == END:
                return
            if scan and (run := scan(self.start)):
                yield self._gate_run(*run)
            else:
                yield self.statement()

    def statement(self) -> Statement:
        rule = self._rules.get(self.kind)
        if rule:
            return rule(self, self.place())
        self.refuse_unsupported()
        if self.kind == "{":
            raise self.needs_version_3("a block outside a gate definition")
        if self.kind == "OPENQASM":
            raise self.error("the version must be the first statement", "move it or delete it")
        help = "delete it, or write a declaration or a gate such as `h q[0];`"
        raise self.unexpected("a statement", help)

    def skip_trivia(self) -> None:
        """Skips empty statements in version 2, and in version 3 directives that mean nothing."""
        while self.kind in self._trivia:
            if self.kind == ";":
                self.advance()
            elif self.kind == "@":
                self._skip_annotations()
            elif self._braket() == "unitary":
                return
            else:
                self._skip_directive()

    def _braket(self) -> str | None:
        """The name of the directive that starts here, if it is one of Amazon Braket's."""
        found = _BRAKET.match(self.text, self.end)
        return found[1].lower() if found else None

    def _skip_directive(self) -> None:
        """Refuses one that is known to change what the program does or gives."""
        name = self._braket()
        if _NOISE.match(self.text, self.end):
            what, help = "noise", "remove it: qpleat compiles logical circuits, which have none"
        elif name == "result":
            what, help = "a result type of Braket", "remove it, and measure the qubits"
        elif name not in (None, "verbatim"):
            what, help = "this directive of Braket", "only `#pragma braket unitary` is read"
        else:
            self.skip_line()
            return
        raise CompileError("Unsupported", f"{what} is not supported", locate(self.place()), help)

    def _skip_annotations(self) -> None:
        while self.kind == "@":
            if not self.text[self.end : self.end + 1].isidentifier():
                raise self.unexpected("a statement", "write an annotation as `@name`")
            self._skip_directive()
            if self.kind in (END, "}"):
                raise self.unexpected("a statement", "an annotation comes before a statement")

    def _gate_run(self, end: int, newlines: int, names: Sequence[str]) -> syntax.GateRun:
        run = syntax.GateRun(self.source, self.start, end, self.line, names, self.place())
        line_start = self.text.rfind("\n", self.start, end) + 1 if newlines else self.line_start
        self.seek(end, self.line + newlines, line_start)
        return run

    # Blocks

    def _enter(self) -> None:
        self.block_depth += 1
        if self.block_depth > limits.MAX_NESTING:
            help = "move the inner blocks into a subroutine"
            raise limits.exceeded("nested blocks", limits.MAX_NESTING, locate(self.place()), help)

    def _block(self) -> Body:
        place = self.place()
        self._enter()
        self.expect("{", "put the body between `{` and `}`")
        body = tuple(self.statements("}"))
        if not self.accept("}"):
            raise self.error("the file ends before this `{` is closed", "add a `}`", place)
        self.block_depth -= 1
        return body

    def _body(self) -> Body:
        """The block or single statement of an `if` or a loop."""
        self._skip_annotations()
        if self.kind == "{":
            return self._block()
        self._enter()
        statement = self.statement()
        self.block_depth -= 1
        return (statement,)

    def _scope(self, place: Place) -> Statement:
        return syntax.Block(self._block(), place)

    # Declarations

    def _include(self, place: Place) -> Statement:
        self.advance()
        if self.kind != STRING or len(self.token) == 2:
            raise self.unexpected("a file name", 'quote the name, as in `include "gates.inc";`')
        path = self.token[1:-1]
        self.advance()
        self.end_statement()
        return syntax.Include(path, place)

    def _register(self) -> tuple[syntax.Name, Expression | None]:
        """The name and size after `qubit`, `qreg` or `creg`."""
        size_first = self.kind == "qubit"
        self.advance()
        if not size_first:
            return self.name(), self.size()
        size = self.size()
        return self._declared_name(), size

    def _declared_name(self) -> syntax.Name:
        name = self.name()
        if self.kind == "[":
            raise self.error("a size cannot follow the name", "put it on the type: `qubit[2] q`")
        return name

    def _qubits(self, place: Place) -> Statement:
        name, size = self._register()
        self.end_statement()
        return syntax.QubitDeclaration(name, size, place)

    def _creg(self, place: Place) -> Statement:
        name, size = self._register()
        self.end_statement()
        return syntax.Declaration(None, syntax.ScalarType("bit", size, place), name, None, place)

    def _declaration(self, place: Place) -> Statement:
        start = self.start
        qualifier = self.kind if self.kind in ("const", "input", "output") else None
        if qualifier:
            self.advance()
        declared = self.scalar_type() if qualifier == "const" else self.classical_type()
        if self.kind == "(" and not qualifier:
            return self._reread_as_expression(start, place)
        name = self._declared_name()
        value: Expression | syntax.ArrayLiteral | syntax.Measure | None = None
        if qualifier == "const" or (self.kind == "=" and not qualifier):
            self.expect("=", "give the constant a value, as in `const int n = 3;`")
            value = self.array_item() if self.kind == "{" else self._value()
        self.end_statement("declare one variable in each statement, and end it with `;`")
        return syntax.Declaration(qualifier, declared, name, value, place)

    def _alias(self, place: Place) -> Statement:
        self.advance()
        name = self.name()
        self.expect("=", "write an alias as `let a = q[0:1];`")
        parts = self._joined()
        self.end_statement()
        return syntax.Alias(name, parts, place)

    def _gate_definition(self, place: Place) -> Statement:
        opaque = self.kind == "opaque"
        self.advance()
        name = self.name()
        self._gates.add(name.name)
        parameters: tuple[syntax.Name, ...] = ()
        if self.accept("("):
            if self.kind != ")":
                parameters = self.separated(self.name, ")")
            self.expect(")", "list the parameters by name, as in `gate g(a, b) q`")
        qubits = self.separated(self.name, "{", ";")
        if opaque:
            self.end_statement()
        return syntax.GateDefinition(
            name, parameters, qubits, None if opaque else self._block(), place
        )

    def _subroutine(self, place: Place) -> Statement:
        help = "write a subroutine as `def f(int n, qubit q) -> bit { ... }`"
        self.advance()
        name = self.name()
        self.expect("(", help)
        parameters = () if self.kind == ")" else self.separated(self._parameter, ")")
        self.expect(")", help)
        result = self.scalar_type() if self.accept("->") else None
        return syntax.Subroutine(name, parameters, result, self._block(), place)

    def _parameter(self) -> syntax.Parameter:
        kind, place = self.kind, self.place()
        if kind in ("qubit", "qreg", "creg"):
            name, size = self._register()
            if kind == "creg":
                return syntax.Parameter(syntax.ScalarType("bit", size, place), name, place)
            return syntax.Parameter(syntax.QubitType(size, place), name, place)
        if kind == "array":
            help = "write `readonly` or `mutable` before it"
            raise self.error("an array parameter must say whether it can change", help)
        if kind in ("readonly", "mutable"):
            return syntax.Parameter(self.array_reference_type(), self._declared_name(), place)
        return syntax.Parameter(self.scalar_type(), self._declared_name(), place)

    # Quantum statements

    def _operands(self) -> tuple[syntax.Operand, ...]:
        """The operands and the `;` after them."""
        operands = self.separated(self.operand, ";")
        self.end_statement(_OPERANDS_HELP)
        return operands

    def _optional_operands(self) -> tuple[syntax.Operand, ...]:
        if self.kind in (NAME, HARDWARE):
            return self._operands()
        self.end_statement()
        return ()

    def _gate_call_2(self, place: Place) -> Statement:
        name = self.token
        self.advance()
        try:
            if self.kind == "[":
                raise self.needs_version_3("assigning to an element", place)
            arguments = self.arguments() if self.kind == "(" else ()
            return syntax.GateCall((), name, arguments, self._operands(), place)
        except CompileError:
            if name in keywords(3) and name not in self._gates:
                raise self.needs_version_3(f"`{name}`", place) from None
            raise

    def _modified_gate_call(self, place: Place) -> Statement:
        modifiers = []
        while self.kind in _MODIFIERS:
            modifiers.append(self._modifier())
        name = self.token
        if self.kind not in (NAME, "gphase"):
            raise self.unexpected("a gate", "a modifier applies to a gate, as in `inv @ s q;`")
        self.advance()
        arguments = self.arguments() if self.kind == "(" else ()
        if self.kind == "[":
            raise self.unsupported_timing("a gate's duration", self.place())
        operands = self._optional_operands() if name == "gphase" else self._operands()
        return syntax.GateCall(tuple(modifiers), name, arguments, operands, place)

    def _unitary(self, place: Place) -> Statement:
        help = "write `#pragma braket unitary([[0, 1], [1, 0]]) q[0]`, on a line of its own"
        if self._braket() != "unitary":
            raise self.unexpected("a statement", "put the pragma before the statement")
        self.advance()
        for word in ("braket", "unitary"):
            if self.token != word:
                raise self.unexpected(f"`{word}`", help)
            self.advance()

        def listed(item: Callable[[], _T]) -> tuple[_T, ...]:
            self.expect("[", help)
            items = self.separated(item, "]")
            self.expect("]", help)
            return items

        self.expect("(", help)
        rows = listed(lambda: listed(self.expression))
        self.expect(")", help)
        operands = self.separated(self.operand)
        self.accept(";")
        if self.previous_line() != place[1]:
            raise self.error("this pragma's line ends before its qubits do", help, place)
        if self.line == place[1] and self.kind != END:
            raise self.unexpected("the end of the line", help)
        return syntax.Unitary(rows, operands, place)

    def _modifier(self) -> syntax.Modifier:
        name, place = self.kind, self.place()
        help = "the modifiers are `inv @`, `pow(k) @`, `ctrl @`, `ctrl(n) @` and `negctrl(n) @`"
        self.advance()
        argument = None
        if name == "pow" or (name != "inv" and self.kind == "("):
            self.expect("(", help)
            argument = self.expression()
            self.expect(")", help)
        self.expect("@", help)
        return syntax.Modifier(name, argument, place)

    def _measurement(self, place: Place) -> Statement:
        self.advance()
        operand = self.operand()
        target = None
        if self.version == 2 or self.kind == "->":
            self.expect("->", "write `measure q -> c;`; only OpenQASM 3 can drop the result")
            target = self.indexed_name()
        self.end_statement()
        return syntax.Measurement(operand, target, place)

    def _reset(self, place: Place) -> Statement:
        self.advance()
        operand = self.operand()
        self.end_statement("reset one qubit or register in each statement, and end it with `;`")
        return syntax.Reset(operand, place)

    def _barrier(self, place: Place) -> Statement:
        self.advance()
        return syntax.Barrier(self._optional_operands(), place)

    def _nop(self, place: Place) -> Statement:
        self.advance()
        return syntax.Nop(self._optional_operands(), place)

    # Classical statements

    def _named(self, place: Place) -> Statement:
        """A gate call, an assignment or an expression: each can start with a name."""
        name, start = self.token, self.start
        self.advance()
        called = self.kind == "("
        arguments = self.arguments() if called else ()
        if self.kind == NAME or self.kind == HARDWARE:
            if name == "opaque" and name not in self._gates:
                help = "define the gate with `gate`, or start the program with `OPENQASM 2.0;`"
                raise self.error("OpenQASM 3 has no opaque gates", help, place)
            return syntax.GateCall((), name, arguments, self._operands(), place)
        subscripts = self.subscripts()
        if called or self.kind not in _ASSIGNMENTS:
            # A gate with a duration looks the same, but its duration has been refused by now.
            if self.kind == NAME and not called and self.line == self.previous_line():
                help = "declare a variable with a type such as `qubit[2]`, `bit[2]` or `int[8]`"
                raise self.error("this name is not a type", help, place)
            return self._reread_as_expression(start, place)
        target: syntax.Name | syntax.Index = syntax.Name(name, place)
        if subscripts:
            target = syntax.Index(target, subscripts, place)
        operator = self.kind[:-1] or None
        self.advance()
        value = self._value()
        self.end_statement()
        if isinstance(value, syntax.Measure) and not operator:
            return syntax.Measurement(value.operand, target, place)
        return syntax.Assignment(target, operator, value, place)

    def _value(self) -> Expression | syntax.Measure:
        place = self.place()
        if self.accept("measure"):
            return syntax.Measure(self.operand(), place)
        parts = self._joined()
        return parts[0] if len(parts) == 1 else syntax.Concatenation(parts, place)

    def _joined(self) -> tuple[Expression, ...]:
        parts = [self.expression()]
        while self.accept("++"):
            parts.append(self.expression())
        return tuple(parts)

    def _reread_as_expression(self, start: int, place: Place) -> Statement:
        _, line, column = place
        self.seek(start, line, start - column + 1)
        return self._expression_statement(place)

    def _expression_statement(self, place: Place) -> Statement:
        expression = self.expression()
        self.end_statement()
        return syntax.ExpressionStatement(expression, place)

    # Control flow

    def _condition(self) -> Expression:
        """A keyword and the expression in parentheses after it."""
        help = f"write `{self.kind} (expression)`"
        self.advance()
        self.expect("(", help)
        condition = self.expression()
        self.expect(")", "compare with `==`" if self.kind == "=" else help)
        return condition

    def _if_2(self, place: Place) -> Statement:
        help = "write `if (c == 1) x q;`; other conditions need OpenQASM 3"
        self.advance()
        self.expect("(", help)
        register = self.name()
        if self.kind in ("[", ")"):
            raise self.needs_version_3("a condition other than `register == integer`")
        if self.token == "=":
            raise self.error("expected `==`, found `=`", help)
        self.expect("==", help)
        value = self.integer("a compared value")
        self.expect(")", help)
        if self.kind in ("{", "if", "barrier"):
            raise self.needs_version_3(f"{self.quoted()} after a condition")
        if self.kind not in (NAME, "measure", "reset"):
            raise self.unexpected("a gate, `measure` or `reset`", help)
        condition = syntax.Chain(register, (("==", value),), register.place)
        return syntax.If(((condition, (self.statement(),)),), (), place)

    def _if(self, place: Place) -> Statement:
        branches = [(self._condition(), self._body())]
        while self.accept("else"):
            if self.kind != "if":
                return syntax.If(tuple(branches), self._body(), place)
            branches.append((self._condition(), self._body()))
        return syntax.If(tuple(branches), (), place)

    def _switch(self, place: Place) -> Statement:
        help = "write `switch (n) { case 0, 1 { ... } default { ... } }`, with `default` last"
        subject = self._condition()
        self.expect("{", help)
        cases = []
        while self.kind == "case":
            case_place = self.place()
            self.advance()
            values = self.separated(self.expression, "{")
            cases.append(syntax.Case(values, self._block(), case_place))
        default = self._block() if self.accept("default") else None
        self.expect("}", help)
        return syntax.Switch(subject, tuple(cases), default, place)

    def _for(self, place: Place) -> Statement:
        help = "write a loop as `for int i in [0:3] { ... }`, or over a set such as `{1, 5}`"
        self.advance()
        if self.kind == NAME:
            raise self.unexpected("the type of the loop variable", help)
        declared = self.scalar_type()
        variable = self.name()
        self.expect("in", help)
        values: syntax.Range | syntax.Set | Expression
        if self.accept("["):
            values = self.range_or_expression()
            if not (isinstance(values, syntax.Range) and values.start and values.stop):
                raise self.error("expected a range with both its ends", help, values.place)
            self.expect("]", help)
        else:
            values = self.index_set() if self.kind == "{" else self.expression()
        return syntax.For(declared, variable, values, self._body(), place)

    def _while(self, place: Place) -> Statement:
        return syntax.While(self._condition(), self._body(), place)

    def _jump(self, place: Place) -> Statement:
        node = _JUMPS[self.kind]
        self.advance()
        self.end_statement()
        return node(place)

    def _return(self, place: Place) -> Statement:
        self.advance()
        value = None if self.kind in (";", "}", END) else self._value()
        self.end_statement()
        return syntax.Return(value, place)


_JUMPS: dict[str, Callable[[Place], Statement]] = {
    "break": syntax.Break,
    "continue": syntax.Continue,
    "end": syntax.End,
}

_Rules: TypeAlias = dict[str, Callable[[StatementParser, Place], Statement]]
_SHARED_RULES: _Rules = {
    "include": StatementParser._include,
    "qreg": StatementParser._qubits,
    "creg": StatementParser._creg,
    "gate": StatementParser._gate_definition,
    "measure": StatementParser._measurement,
    "reset": StatementParser._reset,
    "barrier": StatementParser._barrier,
}
_RULES: dict[int, _Rules] = {
    2: {
        **_SHARED_RULES,
        NAME: StatementParser._gate_call_2,
        "opaque": StatementParser._gate_definition,
        "if": StatementParser._if_2,
    },
    3: {
        **_SHARED_RULES,
        **dict.fromkeys(SCALAR_TYPES, StatementParser._declaration),
        **dict.fromkeys(("array", "const", "input", "output"), StatementParser._declaration),
        **dict.fromkeys((*_MODIFIERS, "gphase"), StatementParser._modified_gate_call),
        **dict.fromkeys(_EXPRESSION_STARTS, StatementParser._expression_statement),
        **dict.fromkeys(_JUMPS, StatementParser._jump),
        **dict.fromkeys(("pragma", "#pragma"), StatementParser._unitary),
        NAME: StatementParser._named,
        "{": StatementParser._scope,
        "qubit": StatementParser._qubits,
        "let": StatementParser._alias,
        "def": StatementParser._subroutine,
        "nop": StatementParser._nop,
        "if": StatementParser._if,
        "switch": StatementParser._switch,
        "for": StatementParser._for,
        "while": StatementParser._while,
        "return": StatementParser._return,
    },
}
