import math
import subprocess
from array import array

import pytest
from toy_dialect import HERE, const, function, sample

from qpleat import ir

SAMPLE = """\
"builtin.module"() ({
  "toy.func"() ({
  ^bb0(%n: i64):
    "toy.jump"(%n)[^bb2] : (i64) -> () @
  ^bb1:
    "toy.loop"() ({
      %0, %1 = "toy.groups"(%2, %n, %2) {operand_segment_sizes = array<i32: 2, 1, 0, 0>} \
: (i64, i64, i64) -> (i1, !toy.ref<!toy.vector<5>>) @
    }, {
    ^bb0:
    }, {
    }) : () -> () @
    "toy.jump"() : () -> () @
  ^bb2(%3: i64):
    %2 = "toy.const"() {value = #toy.tape<[1, 2]>} : () -> i64 @
    "toy.jump"()[^bb1] : () -> () @
  }) {sym_name = "main"} : () -> () @
}) {qpleat.entry = "main", qpleat.format = 1 : i64} : () -> () @
"""


def test_generic_syntax():
    assert sample().text(generic=True) == SAMPLE.replace("@", 'loc("toy.q":3:7)')


def test_hints_become_distinct_legal_names():
    program, block = function()
    for hint in "q", "q_1", "q", None, "0", "θ x", "q_2":
        const(block).hint = hint
    names = [line.split()[0] for line in str(program).splitlines()[2:-2]]
    assert names == ["%q", "%q_1", "%q.1", "%0", "%$30$", "%$3B8$$20$x", "%q_2"]


def awkward_attributes():
    program, block = function('a "name"\n\\π')
    floats = (1e-7, 1e22, 5e-324, -0.0, math.inf, math.nan)
    integers = (2**63, -(2**63), -(2**63) - 1, 3**2000, -(3**2000))
    for value in floats, integers, True, array("I"), array("I", [0, 2**32 - 1]):
        const(block, ir.FunctionType([], [ir.IntegerType(300)]), value)
    block.last.attributes["not a name"] = ir.F64
    return program


@pytest.mark.parametrize("build", [sample, awkward_attributes, lambda: ir.Program(HERE)])
def test_mlir_reads_it(build, mlir_opt):
    command = [mlir_opt, "--allow-unregistered-dialect"]
    run = subprocess.run(command, input=str(build()), capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
