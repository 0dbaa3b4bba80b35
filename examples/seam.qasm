// Two spins in a field. Each trip ends with the rotation that the next one starts with.
OPENQASM 3.0;
include "stdgates.inc";
qubit[2] q;
for int i in [1:1000] {
  rx(0.1) q[1];
  cx q[0], q[1];
  rz(0.3) q[1];
  cx q[0], q[1];
  rz(0.5) q[0];
  rx(0.1) q[1];
}
