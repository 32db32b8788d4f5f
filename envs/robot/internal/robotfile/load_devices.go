package robotfile

import (
	"regexp"
	"slices"
	"time"

	"s1edge/drivers/clock"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
	"s1edge/runtime/broker"
)

// A Device is one entry of `devices`.
type Device struct {
	driver.Spec
	Name    string
	Driver  string
	BuiltIn bool          // its driver is not one that the program has added
	Sim     conf.Node     // its section of `sim`
	Parts   []string      // of the board, as its claims name them
	Keeps   time.Duration // the longest that a completed task leaves it as it is
	Valid   bool          // false if its section has a mistake, which others need not repeat
}

func (l *loader) readDevices(root conf.Node) {
	drivers := append(BuiltIn(), l.Drivers...)
	driverNames := namesOf(drivers, func(d driver.Driver) string { return d.Name })
	for i, name := range driverNames {
		if slices.Index(driverNames, name) < i {
			root.Errorf("this program has two drivers named %q, so no file can say which it means; give the one that was added another Name", name)
			return
		}
	}
	owners := map[string]string{} // by port
	l.readBoard(root.Get("board"))
	const most = 32
	for _, entry := range counted(root.Need("devices", "{arm: {driver: feetech, …}}"), "devices", most) {
		d := &Device{Name: l.claimName(entry.Key, "a device"), Sim: root.Get("sim").Get(entry.Name)}
		l.Devices = append(l.Devices, d)
		l.scope.Groups[d.Name] = nil
		if d.Driver = entry.Value.Need("driver", driverNames[0]).OneOf(driverNames...); d.Driver == "" {
			continue
		}
		before := l.doc.Mistakes()
		at := slices.Index(driverNames, d.Driver)
		d.Spec, d.BuiltIn = drivers[at].Configure(entry.Value.Without("keeps")), at < len(drivers)-len(l.Drivers)
		readKeeps(d, entry.Value.Get("keeps"))
		l.readWiring(d)
		if d.Valid = l.doc.Mistakes() == before; d.Valid && d.Emulate != nil {
			d.Emulate(d.Sim) // for its mistakes: a simulation makes its own
		}
		if d.Feed != nil && d.Feed.Broker != "" {
			settings.CheckURL(entry.Value.Get("broker"), broker.CheckURL)
		}
		for _, operation := range d.Operations {
			l.operations[d.Name+"."+operation.Name] = Step{Device: d, Operation: operation}
		}
		if d.Valid || len(d.Readings) > 0 {
			l.scope.Groups[d.Name] = readingSymbols(d)
		}
		if d.Port != nil && d.Port.Path != "" && d.Port.Command == nil {
			if owner, shared := owners[d.Port.Path]; shared {
				entry.Value.Get("port").Errorf("%s is the port of %s already; give each device its own", d.Port.Path, owner)
			}
			owners[d.Port.Path] = d.Name
		}
	}
	if !l.scope.Taken(clockName) && root.Mentions(timeOfDay) { // only then, since older files may use the name
		d := &Device{Spec: clock.Spec(), Name: clockName, Driver: clockName, BuiltIn: true, Valid: true}
		l.Devices, l.scope.Groups[d.Name] = append(l.Devices, d), readingSymbols(d)
	}
	if l.checkI2CPins(); len(l.Devices) > 0 {
		root.Get("sim").Only(l.DeviceNames()...)
	}
	if l.doc.Mistakes() == 0 {
		l.Emulators() // for the mistakes in how they refer to each other
		l.EmulatedBoard()
	}
}

const clockName = "clock"

// IsClock reports whether it is the time of day, which the loader adds to a file that reads it.
func (d *Device) IsClock() bool { return d.Driver == clockName }

var timeOfDay = regexp.MustCompile(`\bclock\.(hour|minute|weekday)\b`)

func readKeeps(d *Device, node conf.Node) {
	d.Keeps = node.Duration(0)
	if at := slices.IndexFunc(d.Operations, func(o driver.Operation) bool { return o.Effect == driver.Moves }); at >= 0 && node.Exists() {
		node.Errorf("%s.%s is motion, and nothing may move once its task has ended; remove `keeps`, or declare that it only switches", d.Name, d.Operations[at].Name)
	} else if d.NoSafeState && node.Exists() {
		node.Errorf("a stop leaves %s as it is, so nothing would switch it off when this time is up; remove `keeps`, or give it a safe state, such as `safe: off`", d.Name)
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

func readingSymbols(d *Device) map[string]formula.Symbol {
	symbols := map[string]formula.Symbol{}
	for _, reading := range d.Readings {
		symbol := formula.Symbol{Kind: reading.Kind, Typed: true}
		if reading.Kind == driver.KindImage { // only its size, so that no new frame changes a fact
			symbol.Kind = driver.KindText
		}
		if d.Valid {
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

// DeviceNames returns the names of the devices, in order.
func (f *File) DeviceNames() []string {
	return namesOf(f.Devices, func(d *Device) string { return d.Name })
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}
