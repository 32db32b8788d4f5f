// Package physicstest has the binary drive the makers' model of the SO-101, in
// MuJoCo, as if it were hardware. It judges by where the blocks are in the
// physics. `make test-physics` runs it.
package physicstest
