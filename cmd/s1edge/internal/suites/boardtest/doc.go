// Package boardtest runs the arm64 build on an emulated Raspberry Pi 3 with a
// real kernel, and judges it by the pin registers. `make test-board` runs it.
package boardtest
