package robot

import (
	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/formula"
)

// Variation returns the file with another emulated world. The seeds take turns
// at the file's own world and its `variations`, and each moves where the
// emulators start. Seed 0 is the file as it is written.
func (f *File) Variation(seed uint64) (*File, error) {
	l := newLoader(f.Path, plan{Sources: f.sources}.read)
	l.seed = seed
	l.doc.Seed(seed)
	return l.load(f.more)
}

// readVariations checks every variation, and then takes the seed's.
func (l *loader) readVariations(section conf.Node) {
	if l.doc.Mistakes() > 0 {
		return // they would be blamed for what they vary
	}
	variations := section.Items()
	for i, variation := range variations {
		variation.Only("memory", "sim")
		variation.Get("memory").Only(fieldNames(l.memory)...)
		variation.Get("sim").Only(l.deviceNames()...)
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
	varied := &File{board: f.board, memory: f.FirstMemory()}
	for i, slot := range varied.memory {
		if node := variation.Get("memory").Get(slot.Name); node.Exists() {
			var err error
			if varied.memory[i].Value, err = sameKind(slot, formula.Literal(node)); err != nil {
				node.Errorf("%v", err)
			}
		}
	}
	for _, d := range f.devices {
		other := *d
		other.sim = variation.Get("sim").Get(d.name).Over(d.sim)
		varied.devices = append(varied.devices, &other)
	}
	return varied
}

func (f *File) adopt(varied *File) {
	f.memory = varied.memory
	for i, d := range f.devices {
		d.sim = varied.devices[i].sim
	}
}
