// Three rounds of QAOA for the largest cut of a prism: two rings of 8 vertices, joined by rungs.
OPENQASM 2.0;
include "qelib1.inc";
qreg top[8];
qreg bottom[8];

gate ring(gamma) a, b, c, d, e, f, g, h {
  rzz(gamma) a, b; rzz(gamma) b, c; rzz(gamma) c, d; rzz(gamma) d, e;
  rzz(gamma) e, f; rzz(gamma) f, g; rzz(gamma) g, h; rzz(gamma) h, a;
}

h top;
h bottom;

ring(0.42) top[0], top[1], top[2], top[3], top[4], top[5], top[6], top[7];
ring(0.42) bottom[0], bottom[1], bottom[2], bottom[3], bottom[4], bottom[5], bottom[6], bottom[7];
rzz(0.42) top, bottom;
rx(-1.22) top;
rx(-1.22) bottom;

ring(0.8) top[0], top[1], top[2], top[3], top[4], top[5], top[6], top[7];
ring(0.8) bottom[0], bottom[1], bottom[2], bottom[3], bottom[4], bottom[5], bottom[6], bottom[7];
rzz(0.8) top, bottom;
rx(-0.92) top;
rx(-0.92) bottom;

ring(0.94) top[0], top[1], top[2], top[3], top[4], top[5], top[6], top[7];
ring(0.94) bottom[0], bottom[1], bottom[2], bottom[3], bottom[4], bottom[5], bottom[6], bottom[7];
rzz(0.94) top, bottom;
rx(-0.47) top;
rx(-0.47) bottom;
