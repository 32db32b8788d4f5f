package robotfile

import (
	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
)

// Emulators returns a new emulator for each device that has one, by name.
func (f *File) Emulators() map[string]driver.Emulator {
	emulators := map[string]driver.Emulator{}
	for _, d := range f.Devices {
		if d.Emulate != nil {
			emulators[d.Name] = d.Emulate(d.Sim)
		}
	}
	showScenes(emulators)
	return emulators
}

// showScenes shows each emulated camera the worlds that it can look at.
func showScenes(emulators map[string]driver.Emulator) {
	scenes := map[string]driver.Scene{}
	for name, emulator := range emulators {
		if scene, ok := emulator.(driver.Scene); ok {
			scenes[name] = scene
		}
	}
	for _, emulator := range emulators {
		if camera, ok := emulator.(driver.Onlooker); ok {
			camera.LookAt(scenes)
		}
	}
}

// EmulatedBoard returns a new board, and the emulators that are attached to it, by name.
func (f *File) EmulatedBoard() (*boardsim.Board, map[string]driver.Attachment) {
	board, attached := boardsim.New(f.Board), map[string]driver.Attachment{}
	for _, d := range f.Devices {
		if d.Attach != nil {
			attached[d.Name] = d.Attach(d.Sim, board, d.Name)
		}
	}
	board.Complete()
	return board, attached
}
