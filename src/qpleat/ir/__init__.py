"""A small MLIR-like SSA core: declared operations in blocks and regions, checked by constraints."""

from qpleat.ir.attributes import DialectAttribute, attribute_key, attribute_text, quote
from qpleat.ir.block import Block, Builder
from qpleat.ir.compatibility import region_compatible, single_level_only
from qpleat.ir.constraints import (
    FUNCTION,
    INTEGER,
    AllOf,
    Any,
    AnyInteger,
    AnyOf,
    AnyType,
    Base,
    Bindings,
    Constraint,
    InstanceOf,
    Is,
    Parametric,
    Predicate,
    TupleOf,
    TypeDefinition,
    TypeWrapper,
    Var,
)
from qpleat.ir.context import Context
from qpleat.ir.declaration import (
    attribute,
    operand,
    operands,
    optional_operand,
    optional_result,
    region,
    regions,
    result,
    results,
)
from qpleat.ir.dialect import AttributeDefinition, Dialect, Form
from qpleat.ir.named_attributes import UNIT, Attribute
from qpleat.ir.operation import Operation, Trait
from qpleat.ir.program import Program
from qpleat.ir.region_tree import Region
from qpleat.ir.rewriter import (
    Pattern,
    ProgramOrOperation,
    Rewriter,
    Rewritten,
    add_canonical_patterns,
    rewrite,
)
from qpleat.ir.types import F64, I1, I64, FunctionType, IntegerType, Type
from qpleat.ir.value import Use, Value

__all__ = [
    "F64",
    "FUNCTION",
    "I1",
    "I64",
    "INTEGER",
    "UNIT",
    "AllOf",
    "Any",
    "AnyInteger",
    "AnyOf",
    "AnyType",
    "Attribute",
    "AttributeDefinition",
    "Base",
    "Bindings",
    "Block",
    "Builder",
    "Constraint",
    "Context",
    "Dialect",
    "DialectAttribute",
    "Form",
    "FunctionType",
    "InstanceOf",
    "IntegerType",
    "Is",
    "Operation",
    "Parametric",
    "Pattern",
    "Predicate",
    "Program",
    "ProgramOrOperation",
    "Region",
    "Rewriter",
    "Rewritten",
    "Trait",
    "TupleOf",
    "Type",
    "TypeDefinition",
    "TypeWrapper",
    "Use",
    "Value",
    "Var",
    "add_canonical_patterns",
    "attribute",
    "attribute_key",
    "attribute_text",
    "operand",
    "operands",
    "optional_operand",
    "optional_result",
    "quote",
    "region",
    "region_compatible",
    "regions",
    "result",
    "results",
    "rewrite",
    "single_level_only",
]
