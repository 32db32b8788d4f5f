package robot

import (
	"slices"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
	"s1edge/runtime/broker"
)

// A device is one entry of `devices`.
type device struct {
	driver.Spec
	name   string
	driver string
	sim    conf.Node
	parts  []string // of the board, as its claims name them
	sound  bool     // false if its section has a mistake, which others need not repeat
}

func (l *loader) readDevices(root conf.Node, drivers []driver.Driver) {
	driverNames := namesOf(drivers, func(d driver.Driver) string { return d.Name })
	owners := map[string]string{} // by port
	l.readBoard(root.Get("board"))
	const most = 32
	for _, entry := range counted(root.Need("devices", "{arm: {driver: feetech, …}}"), "devices", most) {
		d := &device{name: l.claimName(entry.Key, "a device"), sim: root.Get("sim").Get(entry.Name)}
		l.devices = append(l.devices, d)
		l.scope.Groups[d.name] = nil
		if d.driver = entry.Value.Need("driver", driverNames[0]).OneOf(driverNames...); d.driver == "" {
			continue
		}
		before := l.doc.Mistakes()
		d.Spec = drivers[slices.Index(driverNames, d.driver)].Configure(entry.Value)
		l.readWiring(d)
		if d.sound = l.doc.Mistakes() == before; d.sound && d.Emulate != nil {
			d.Emulate(d.sim) // for its mistakes: a simulation makes its own
		}
		if d.Feed != nil && d.Feed.Broker != "" {
			settings.CheckURL(entry.Value.Get("broker"), broker.CheckURL)
		}
		for _, operation := range d.Operations {
			l.operations[d.name+"."+operation.Name] = step{device: d, operation: operation}
		}
		if d.sound || len(d.Readings) > 0 {
			l.scope.Groups[d.name] = readingSymbols(d)
		}
		if d.Port != nil && d.Port.Path != "" {
			if owner, shared := owners[d.Port.Path]; shared {
				entry.Value.Get("port").Errorf("%s is the port of %s already; give each device its own", d.Port.Path, owner)
			}
			owners[d.Port.Path] = d.name
		}
	}
	if l.checkI2CPins(); len(l.devices) > 0 {
		root.Get("sim").Only(l.deviceNames()...)
	}
	if l.doc.Mistakes() == 0 {
		l.Emulators() // for the mistakes in how they refer to each other
		l.EmulatedBoard()
	}
}

// counted returns the entries of a map that must have from one to most of them.
func counted(section conf.Node, what string, most int) []conf.Entry {
	entries := section.Entries()
	if len(entries) > most || len(entries) == 0 && section.IsMap() {
		section.Errorf("there are %d %s; give from 1 to %d", len(entries), what, most)
		return nil
	}
	return entries
}

func readingSymbols(d *device) map[string]formula.Symbol {
	symbols := map[string]formula.Symbol{}
	for _, reading := range d.Readings {
		symbol := formula.Symbol{Kind: reading.Kind, Typed: true}
		if d.sound {
			symbol.OneOf = reading.OneOf
		}
		symbols[reading.Name] = symbol
	}
	return symbols
}

// claimName reads a name for expressions that is not in use yet.
func (l *loader) claimName(key conf.Node, what string) string {
	name := key.Identifier(what)
	if l.scope.Taken(name) {
		key.Errorf("%q cannot name %s, because it already means something in expressions; choose another name", name, what)
	}
	return name
}

func (f *File) deviceNames() []string {
	return namesOf(f.devices, func(d *device) string { return d.name })
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

// A DeviceInfo describes one device of a file.
type DeviceInfo struct {
	Name   string `json:"name"`
	Driver string `json:"driver"`
	Port   string `json:"port,omitempty"`
	Stop   string `json:"stop"` // what a stop does to it
}

// Devices describes the file's devices.
func (f *File) Devices() []DeviceInfo {
	infos := make([]DeviceInfo, len(f.devices))
	for i, d := range f.devices {
		infos[i] = DeviceInfo{Name: d.name, Driver: d.driver, Stop: d.Stop}
		if d.Port != nil {
			infos[i].Port = d.Port.Path
		}
	}
	return infos
}

// Emulators returns a new emulator for each device that has one, by the
// device's name, set up as the file's `sim` section says.
func (f *File) Emulators() map[string]driver.Emulator {
	emulators := map[string]driver.Emulator{}
	for _, d := range f.devices {
		if d.Emulate != nil {
			emulators[d.name] = d.Emulate(d.sim)
		}
	}
	introduce(emulators)
	return emulators
}
