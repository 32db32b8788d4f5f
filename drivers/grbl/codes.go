package grbl

import (
	"cmp"
	"fmt"
)

const checkSwitches = "check the limit switches and their wires"

var alarms = map[string]string{
	"1":  "a limit switch was hit, so the position is lost; clear the cause, or look for noise on the switches' wires, and home it",
	"2":  "a move would have passed the soft limits; check the envelope against $130 to $132, and home it",
	"3":  "it was reset in motion, so the position is lost; find out who or what reset it, and home it",
	"4":  "the probe was in the wrong state as probing began, which s1edge never asks for; close any other sender, and home it",
	"5":  "the probe touched nothing, and s1edge never probes; close any other sender, and home it",
	"6":  "it was reset while homing; home it again",
	"7":  "its door opened while homing; close it, and home it again",
	"8":  "a limit switch stayed closed after homing backed off; raise the pull-off ($27), or " + checkSwitches,
	"9":  "homing found no limit switch; check the motors' power and the travel ($130 to $132), and " + checkSwitches,
	"10": "homing found only one switch of a dual axis; " + checkSwitches,
}

const garbled = "it arrived garbled; check the cable and `baud`"

var refusals = map[string]string{
	"1": garbled, "2": garbled, "3": garbled, "11": garbled, "16": garbled, "20": garbled, "22": garbled,
	"5":  "homing is off; fit limit switches, and set $22=1",
	"7":  "its stored settings were unreadable, and are back at their defaults; set them again",
	"8":  "it is not idle; close any other sender, and home it if it is locked",
	"9":  "it is locked by an alarm; home it first",
	"13": "its door is open; close it",
	"15": "the target is past its soft limits; fit the envelope within $130 to $132",
}

func explainAlarm(code string) error {
	return fmt.Errorf("alarm %.8s: %s", code, cmp.Or(alarms[code], "GRBL 1.1 has no such alarm; see your firmware's manual, and home it"))
}

func explainRefusal(line, code string) error {
	return fmt.Errorf("it refused %q with error %.8s: %s", line, code, cmp.Or(refusals[code], "look that up in your firmware's manual"))
}
