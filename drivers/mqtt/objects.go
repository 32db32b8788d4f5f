package mqtt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"s1edge/drivers/driver"
)

// Names come from outside, and go to the model as choices.
const (
	maxObjects = 64
	maxName    = 64
)

// A sighting is one object in one message.
type sighting struct {
	name   string
	object driver.Object
}

// parseObjects reads a map from names to records, or a list of records that each have a name.
// Its error reads on from "the message".
func parseObjects(raw json.RawMessage, hasFrame bool) (seen []sighting, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw)) // token by token, since a map too can have a name twice
	opening, _ := decoder.Token()
	if opening != json.Delim('{') && opening != json.Delim('[') {
		return nil, fmt.Errorf(`has %#.40q where objects should be, as in {"cup": {"x": 200, "y": 0}}`, raw)
	}
	for decoder.More() {
		var name string
		if opening == json.Delim('{') {
			key, _ := decoder.Token() // raw is valid JSON
			name, _ = key.(string)
		}
		var record map[string]json.RawMessage
		_ = decoder.Decode(&record) // what is no record has no coordinates
		if opening == json.Delim('[') && json.Unmarshal(record["name"], &name) != nil {
			return nil, errors.New("lists an object whose `name` is missing, or is not text")
		}
		if strings.TrimSpace(name) == "" || len(name) > maxName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			return nil, fmt.Errorf("names an object %.70q; use from 1 to %d bytes of plain text", name, maxName)
		}
		if string(record["unit"]) == `"px"` && !hasFrame {
			return nil, errors.New("is in pixels, and the reading has no `frame`; run `s1edge teach FILE --frame DEVICE.READING`")
		}
		if seen = append(seen, sighting{name, objectOf(record)}); len(seen) > maxObjects {
			return nil, fmt.Errorf("has over %d objects", maxObjects)
		}
	}
	return seen, nil
}

// objectOf is nil unless x and y, and whichever of z and yaw are there, are numbers of a sane size.
func objectOf(record map[string]json.RawMessage) driver.Object {
	object := driver.Object{}
	for _, key := range []string{"x", "y", "z", "yaw"} {
		raw, given := record[key]
		if !given && (key == "z" || key == "yaw") {
			continue
		}
		var number *float64
		if json.Unmarshal(raw, &number) != nil || number == nil || math.Abs(*number) > 1e6 {
			return nil
		}
		object[key] = *number
	}
	return object
}

// nonFinite finds the words that Python's json.dumps writes for a number that JSON cannot hold, and the texts to pass over.
var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// nullNonFinite keeps one such coordinate from spoiling every object in a message.
func nullNonFinite(payload []byte) []byte {
	return nonFinite.ReplaceAllFunc(payload, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// A tracker gives each object a steady value, and each of several with one name a number that stays with it.
type tracker struct {
	resolution float64
	tracks     map[string]track // by the name that is reported
}

type track struct {
	sighting      // its object is the last value that was reported
	absent   bool // from the last message
}

// update returns the objects of a message, by the names that they are reported under.
func (t *tracker) update(seen []sighting) map[string]driver.Object {
	labels := t.match(seen)
	for label, old := range t.tracks {
		t.tracks[label] = track{old.sighting, true}
	}
	if len(t.tracks) > 4*maxObjects { // a detector that makes up new names must not fill the memory
		maps.DeleteFunc(t.tracks, func(label string, _ track) bool { return !slices.Contains(labels, label) })
	}
	objects := make(map[string]driver.Object, len(seen))
	for i, s := range seen {
		for number := 1; labels[i] == ""; number++ {
			label := s.name
			if number > 1 {
				label = fmt.Sprint(s.name, " ", number)
			}
			if !slices.Contains(labels, label) && (number == 1 || !slices.ContainsFunc(seen, func(other sighting) bool { return other.name == label })) {
				labels[i] = label
			}
		}
		old := t.tracks[labels[i]]
		if objects[labels[i]] = s.object; s.object == nil {
			s.object = old.object // only to know it again
		} else if !t.moved(old.object, s.object) {
			objects[labels[i]], s.object = old.object, old.object
		}
		t.tracks[labels[i]] = track{sighting: s}
	}
	return objects
}

// match gives sightings the labels of the tracks of their names, the nearest pairs first.
func (t *tracker) match(seen []sighting) (labels []string) {
	type pair struct {
		sighting int
		label    string
		distance float64
	}
	var pairs []pair
	for label, old := range t.tracks {
		for i, s := range seen {
			const unknown, absence, samePlace = 1e7, 1e8, 25
			distance := float64(unknown)
			if s.object != nil && old.object != nil {
				distance = math.Hypot(s.object["x"]-old.object["x"], s.object["y"]-old.object["y"])
			}
			// One that was hidden is known again only where it was, and after those that were not. Or a ghost would take a name.
			if old.absent && distance > samePlace {
				continue
			} else if old.absent {
				distance += absence
			}
			if s.name == old.name {
				pairs = append(pairs, pair{i, label, distance})
			}
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.label, b.label), cmp.Compare(a.sighting, b.sighting))
	})
	labels = make([]string, len(seen))
	for _, p := range pairs {
		if labels[p.sighting] == "" && !slices.Contains(labels, p.label) {
			labels[p.sighting] = p.label
		}
	}
	return labels
}

// moved counts a turn by how far it takes a point 25 mm from the middle. A yaw is a line, so half a turn is none.
func (t *tracker) moved(from, to driver.Object) bool {
	if !slices.Equal(slices.Sorted(maps.Keys(from)), slices.Sorted(maps.Keys(to))) {
		return true
	}
	shift := math.Hypot(math.Hypot(to["x"]-from["x"], to["y"]-from["y"]), to["z"]-from["z"])
	turn := 25 * math.Abs(math.Remainder(to["yaw"]-from["yaw"], 180)) * math.Pi / 180
	return max(shift, turn) >= t.resolution
}
