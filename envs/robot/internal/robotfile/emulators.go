package robotfile

import (
	"slices"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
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

// Variation reads the file again, with the emulated world that a seed picks.
func (f *File) Variation(seed uint64) (*File, error) {
	l := newLoader(f.Path, f.Sources.Read, f.Drivers)
	l.seed = seed
	l.doc.Seed(seed)
	return l.load()
}

// readVariations checks every variation, and then takes the seed's.
func (l *loader) readVariations(section conf.Node) {
	if l.doc.Mistakes() > 0 {
		return // they would be blamed for what they vary
	}
	variations := section.Items()
	for i, variation := range variations {
		variation.Only("memory", "sim")
		variation.Get("memory").Only(FieldNames(l.Memory)...)
		variation.Get("sim").Only(l.DeviceNames()...)
		varied := l.varied(variation)
		varied.Emulators() // for their mistakes
		varied.EmulatedBoard()
		if l.seed%uint64(len(variations)+1) == uint64(i+1) {
			defer l.adopt(varied)
		}
	}
}

// varied returns just the memory and the devices of a variation.
func (f *File) varied(variation conf.Node) *File {
	varied := &File{Board: f.Board, Memory: slices.Clone(f.Memory)}
	for i, slot := range varied.Memory {
		if node := variation.Get("memory").Get(slot.Name); node.Exists() {
			var err error
			if varied.Memory[i].Value, err = SameKind(slot, formula.Literal(node)); err != nil {
				node.Errorf("%v", err)
			}
		}
	}
	for _, d := range f.Devices {
		other := *d
		other.Sim = variation.Get("sim").Get(d.Name).Over(d.Sim)
		varied.Devices = append(varied.Devices, &other)
	}
	return varied
}

func (f *File) adopt(varied *File) {
	f.Memory = varied.Memory
	for i, d := range f.Devices {
		d.Sim = varied.Devices[i].Sim
	}
}
