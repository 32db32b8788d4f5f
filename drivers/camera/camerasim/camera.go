// Package camerasim emulates a camera that looks at another emulator's world. It serves snapshots over HTTP.
package camerasim

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

// A Camera is a driver.Emulator, and a driver.Onlooker.
type Camera struct {
	looksAt conf.Node
	scene   driver.Scene // nil if it looks at nothing

	mu    sync.Mutex
	drawn view
	jpeg  []byte
}

// A view is what lies at each place, in the order of their names, and what is held above them.
type view struct {
	lying []string
	held  string
}

// New reads a camera's section of `sim:`.
func New(section conf.Node) *Camera {
	section.Only("looks_at")
	return &Camera{looksAt: section.Get("looks_at")}
}

// LookAt points the camera at its scene.
func (c *Camera) LookAt(scenes map[string]driver.Scene) {
	if !c.looksAt.Exists() {
		return
	}
	name, fix := c.looksAt.Text(), "add an arm or a sorter, or leave this out"
	if len(scenes) > 0 {
		fix = conf.Suggest(name, slices.Sorted(maps.Keys(scenes)))
	}
	if c.scene = scenes[name]; c.scene == nil {
		c.looksAt.Errorf("%q is no device with objects to look at; %s", name, fix)
	}
}

// Serve answers each request with a picture of the world as it is then, until the wire fails.
func (c *Camera) Serve(wire io.ReadWriter) error {
	for requests := bufio.NewReader(wire); ; {
		if _, err := http.ReadRequest(requests); err != nil {
			return err
		}
		frame := c.snapshot()
		response := http.Response{
			StatusCode: http.StatusOK, ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{"Content-Type": {"image/jpeg"}},
			ContentLength: int64(len(frame)), Body: io.NopCloser(bytes.NewReader(frame)),
		}
		if err := response.Write(wire); err != nil {
			return err
		}
	}
}

// World says what the camera sees.
func (c *Camera) World() string {
	v := c.look()
	seen := slices.DeleteFunc(append(v.lying, v.held), func(name string) bool { return name == "" })
	if len(seen) == 0 {
		return "sees nothing"
	}
	return fmt.Sprint("sees ", strings.Join(seen, ", "))
}

func (c *Camera) look() (v view) {
	if c.scene == nil {
		return v
	}
	lying, held := c.scene.Objects()
	for _, place := range slices.Sorted(maps.Keys(lying)) {
		v.lying = append(v.lying, lying[place])
	}
	return view{v.lying, held}
}

func (c *Camera) snapshot() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.look(); c.jpeg == nil || v.held != c.drawn.held || !slices.Equal(v.lying, c.drawn.lying) {
		c.drawn, c.jpeg = v, v.draw()
	}
	return c.jpeg
}
