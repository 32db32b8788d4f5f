// Package feetech drives arms of Feetech STS3215 bus servos, such as the SO-100
// and SO-101. Its manual is docs/feetech.md.
//
// It follows Feetech's "FT-SCS" protocol manual and STS memory table
// (github.com/ftservo/ftservo-wiki: protocol/ft-scs.md, parameter/memory-sts.md),
// and reads LeRobot's calibration files. Three traits of the servos shape it:
//
//   - They have no watchdog and no stop instruction, and finish any move that
//     they were given. So a goal is never more than a few degrees away.
//   - Writing a goal turns torque on, and a goal past a limit is driven to that
//     limit. So nothing gets a goal before it has been measured.
//   - A loaded joint rests below its goal. So setting the goal to the position
//     lowers the arm, and is done at most once in a stop.
//
// The driver never writes to EEPROM, and takes torque off only for a person.
package feetech
