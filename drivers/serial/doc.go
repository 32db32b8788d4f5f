// Package serial drives any microcontroller that takes a line of text per
// command. The robot file declares the protocol; its manual is docs/serial.md.
//
// Three traits of such boards shape it:
//
//   - A reply does not say what it answers. So every line sent stays pending until
//     its reply comes, even after its caller has gone, and lines whose replies
//     look alike are never out together.
//   - They read in order, into a small buffer. So a query is not repeated while
//     it is unanswered, and a stop never finds a backlog ahead of it.
//   - They act on whatever a line ending completes. So half a command is cancelled
//     before anything else is sent.
//
// The driver starts no goroutine: whichever call is waiting reads the port.
package serial
