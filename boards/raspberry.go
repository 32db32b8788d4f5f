package boards

import "fmt"

// piHeader gives the GPIO at each place of the 40-pin header. Places 27 and 28
// are left out: they belong to a HAT's EEPROM.
var piHeader = [][2]int{
	{3, 2}, {5, 3}, {7, 4}, {8, 14}, {10, 15}, {11, 17}, {12, 18}, {13, 27}, {15, 22}, {16, 23}, {18, 24}, {19, 10}, {21, 9},
	{22, 25}, {23, 11}, {24, 8}, {26, 7}, {29, 5}, {31, 6}, {32, 12}, {33, 13}, {35, 19}, {36, 16}, {37, 26}, {38, 20}, {40, 21},
}

func raspberryPis() []Board {
	twoChannels := map[int]int{12: 0, 18: 0, 13: 1, 19: 1}
	return []Board{
		raspberryPi("pi-zero", "Raspberry Pi Zero", "pinctrl-bcm2835", "20c000.pwm", twoChannels),
		raspberryPi("pi3", "Raspberry Pi 3", "pinctrl-bcm2835", "20c000.pwm", twoChannels),
		raspberryPi("pi4", "Raspberry Pi 4", "pinctrl-bcm2711", "20c000.pwm", twoChannels),
		raspberryPi("pi5", "Raspberry Pi 5", "pinctrl-rp1", "1f00098000.pwm", map[int]int{12: 0, 13: 1, 18: 2, 19: 3}),
	}
}

func raspberryPi(name, title, chip, pwmDevice string, pwmChannels map[int]int) Board {
	const addLine = "add the line `%s` to /boot/firmware/config.txt, and reboot"
	board := Board{Name: name, Title: title, I2CBus: 1, I2CFix: fmt.Sprintf(addLine, "dtparam=i2c_arm=on") + ", with `i2c-dev` in /etc/modules"}
	for _, place := range piHeader {
		gpio := place[1]
		pin := Pin{Number: place[0], Name: fmt.Sprint("GPIO", gpio), Chip: chip, Line: gpio}
		if channel, able := pwmChannels[gpio]; able {
			overlay := "dtoverlay=pwm-2chan"
			if gpio < 18 {
				overlay += ",pin=12,func=4,pin2=13,func2=4"
			}
			pin.PWM = PWMChannel{Device: pwmDevice, Channel: channel, Fix: fmt.Sprintf(addLine, overlay)}
		}
		board.Pins = append(board.Pins, pin)
	}
	return board
}
