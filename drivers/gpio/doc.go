// Package gpio drives what hangs on a single pin: outputs such as relays, LEDs
// and buzzers, and switches such as buttons, doors, bumpers and limits.
// docs/gpio.md has their keys and their wiring.
package gpio
