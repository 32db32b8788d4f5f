package mqttsim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"s1edge/drivers/driver"
)

const nothing = "nothing"

// A frame is what the camera makes of a scene.
type frame struct {
	At       map[string]string `json:"at"`
	Held     string            `json:"held"`
	Occupied []string          `json:"occupied"`
	Free     []string          `json:"free"`
}

func photograph(scene driver.Scene) []byte {
	lying, held := scene.Objects()
	seen := frame{At: map[string]string{}, Held: cmp.Or(held, nothing), Occupied: []string{}, Free: []string{}}
	for _, place := range slices.Sorted(maps.Keys(lying)) {
		if seen.At[place] = cmp.Or(lying[place], nothing); lying[place] == "" {
			seen.Free = append(seen.Free, place)
		} else {
			seen.Occupied = append(seen.Occupied, place)
		}
	}
	payload, _ := json.Marshal(seen) // strings always encode
	return payload
}
