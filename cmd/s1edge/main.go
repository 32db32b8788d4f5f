// Command s1edge lets a decision model drive a robot, behind a local gate and
// a stop latch.
package main

import "s1edge/cmd/s1edge/cli"

func main() { cli.Main() }
