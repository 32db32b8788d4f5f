package guard

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/claim"
	"s1edge/envs/robot/internal/memory"
	"s1edge/envs/robot/internal/robotfile"
)

// claims are what one process has claimed of one robot.
type claims struct {
	answer claim.Stopper
	// share is told of each claim that is taken, and with nil of each that is given up.
	share func(name string, descriptor syscall.Conn)

	mu       sync.Mutex
	held     map[string]heldClaim // by name
	released sync.WaitGroup
}

type heldClaim struct {
	*claim.Claim
	key string
}

func newClaims(answer claim.Stopper) *claims {
	c := &claims{share: func(string, syscall.Conn) {}, held: map[string]heldClaim{}}
	c.answer = func() claim.Answer {
		answered := answer()
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, held := range c.held {
			answered.Keys = append(answered.Keys, held.key)
		}
		return answered
	}
	return c
}

// set makes key the claim held under a name. An empty key holds none.
func (c *claims) set(name, key string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, holding := c.held[name]; holding && old.key == key && key != "" {
		return nil
	} else if holding {
		c.share(name, nil)
		delete(c.held, name)
		old.Release()
		c.released.Go(old.Wait) // not here: one of its answers may be waiting for us
	}
	if key == "" {
		return nil
	}
	taken, err := claim.Take(key, c.answer)
	if err == nil {
		c.held[name] = heldClaim{taken, key}
		c.share(name, taken)
	}
	return err
}

// inherit takes over a claim of a runtime that is lost.
func (c *claims) inherit(name string, file *os.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if taken, err := claim.Inherit(file, c.answer); err == nil { // the stop goes ahead without it
		c.held[name] = heldClaim{Claim: taken}
	}
}

func (c *claims) close() {
	c.mu.Lock()
	for name, held := range c.held {
		delete(c.held, name)
		held.Release()
		c.released.Go(held.Wait)
	}
	c.mu.Unlock()
	c.released.Wait()
}

// port claims the port that is at an address now, if there is one.
func (c *claims) port(device string, address port.Address) error {
	key, _ := address.Identity()
	return explainClaim(address.Path, c.set("device "+device, key))
}

// parts claims a device's pins and addresses.
func (c *claims) parts(d *robotfile.Device) error {
	for _, part := range d.Parts {
		if err := explainClaim(part, c.set(partKey(part), partKey(part))); err != nil {
			return err
		}
	}
	return nil
}

func partKey(part string) string { return "board " + part }

func explainClaim(what string, err error) error {
	if held, ok := errors.AsType[claim.HeldError](err); ok {
		return fmt.Errorf("%s is controlled by another s1edge, pid %d; let it finish, or end it with `s1edge stop FILE`", what, held.PID)
	} else if err != nil {
		return fmt.Errorf("cannot claim %s: %w", what, err)
	}
	return nil
}

// dial is a Dial that claims a port before it opens it.
func (c *claims) dial(device string, address port.Address) (*port.Port, error) {
	if err := c.port(device, address); err != nil {
		return nil, err
	}
	resolved, err := address.Resolve()
	if err == nil && resolved != address { // another file may have another name for the host
		err = c.port(device+" by number", resolved)
	}
	if err != nil {
		return nil, err
	}
	return port.Open(resolved)
}

// hardware claims a robot's ports, its parts of the board and its memory.
func (c *claims) hardware(file *robotfile.File, stateDir string) error {
	owners := map[string]string{}
	for _, d := range file.Devices {
		if err := errors.Join(c.parts(d), c.topic(file, d)); err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
		if d.Port == nil {
			continue
		}
		if key, _ := d.Port.Identity(); key != "" {
			if owner, shared := owners[key]; shared {
				return fmt.Errorf("%s and %s are on one port under two names; give each device its own", owner, d.Name)
			}
			owners[key] = d.Name
		}
		if err := c.port(d.Name, *d.Port); err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
	}
	if path := memory.Path(file, stateDir); path != "" {
		if err := c.set("memory", "memory "+path); err != nil {
			return fmt.Errorf("cannot claim the memory of %q: %w; give each robot its own `name:`", file.Name, err)
		}
	}
	return nil
}

// fileSlots is how many runs can share a robot file, as simulations may.
const fileSlots = 256

// file makes this process findable by the path of its robot file.
func (c *claims) file(path string) error {
	for i, name := range slices.Compact([]string{robotfile.Absolute(path), robotfile.Resolved(path)}) {
		err := errors.New("no slot")
		for slot := 0; err != nil && slot < fileSlots; slot++ {
			err = c.set(fmt.Sprint("file ", i), fileKey(name, slot))
		}
		if err != nil {
			return fmt.Errorf("cannot register this run of %s, which %d can share at most: %w; end some, or copy the file", path, fileSlots, err)
		}
	}
	return nil
}

func fileKey(path string, slot int) string { return fmt.Sprintf("file %d %s", slot, path) }
