package boards

// A jetsonPin is a place on the header, and the port and line that it leads to.
// Its name is the port's: NVIDIA's GPIO numbers are not the Pi's, so a file that
// says GPIO12 must not load here and switch another pin.
type jetsonPin struct {
	number int
	name   string
	line   int
}

var nanoHeader = []jetsonPin{
	{7, "PBB.00", 216}, {11, "PG.02", 50}, {12, "PJ.07", 79}, {13, "PB.06", 14}, {15, "PY.02", 194}, {16, "PDD.00", 232},
	{18, "PB.07", 15}, {19, "PC.00", 16}, {21, "PC.01", 17}, {22, "PB.05", 13}, {23, "PC.02", 18}, {24, "PC.03", 19},
	{26, "PC.04", 20}, {29, "PS.05", 149}, {31, "PZ.00", 200}, {32, "PV.00", 168}, {33, "PE.06", 38}, {35, "PJ.04", 76},
	{36, "PG.03", 51}, {37, "PB.04", 12}, {38, "PJ.05", 77}, {40, "PJ.06", 78},
}

var orinNanoHeader = []jetsonPin{
	{7, "PAC.06", 144}, {11, "PR.04", 112}, {12, "PH.07", 50}, {13, "PY.00", 122}, {15, "PN.01", 85}, {16, "PY.04", 126},
	{18, "PY.03", 125}, {19, "PZ.05", 135}, {21, "PZ.04", 134}, {22, "PY.01", 123}, {23, "PZ.03", 133}, {24, "PZ.06", 136},
	{26, "PZ.07", 137}, {29, "PQ.05", 105}, {31, "PQ.06", 106}, {32, "PG.06", 41}, {33, "PH.00", 43}, {35, "PI.02", 53},
	{36, "PR.05", 113}, {37, "PY.02", 124}, {38, "PI.01", 52}, {40, "PI.00", 51},
}

func jetsons() []Board {
	nano := jetson("jetson-nano", "Jetson Nano", "tegra-gpio", 1, nanoHeader, map[int]PWMChannel{
		32: {Device: "7000a000.pwm"}, 33: {Device: "7000a000.pwm", Channel: 2},
	})
	orin := jetson("jetson-orin-nano", "Jetson Orin Nano", "tegra234-gpio", 7, orinNanoHeader, map[int]PWMChannel{
		15: {Device: "3280000.pwm"}, 32: {Device: "32e0000.pwm"}, 33: {Device: "32c0000.pwm"},
	})
	orin.TakenI2C = []I2CAddress{{Bus: 1, Address: 0x40}}
	return []Board{nano, orin}
}

func jetson(name, title, chip string, bus int, header []jetsonPin, pwms map[int]PWMChannel) Board {
	board := Board{Name: name, Title: title, I2CBus: bus, I2CFix: "run `sudo modprobe i2c-dev`", FixedPulls: true}
	for _, place := range header {
		pin := Pin{Number: place.number, Name: place.name, Chip: chip, Line: place.line, PWM: pwms[place.number]}
		if pin.PWM.Device != "" {
			pin.PWM.Steps = 256 // a Tegra has 8 bits of duty
			pin.PWM.Fix = "give the pin its pwm function with `sudo /opt/nvidia/jetson-io/jetson-io.py`, and reboot"
		}
		board.Pins = append(board.Pins, pin)
	}
	return board
}
