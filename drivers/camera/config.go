// Package camera is the driver of a camera whose frames a model is shown. They come from a V4L2 device, an
// HTTP server or a command. See docs/camera.md.
package camera

import (
	"net/url"
	"strings"
	"time"

	"s1edge/drivers/camera/camerasim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/internal/picture"
)

const reading = "image"

// A config has one of device, url and command.
type config struct {
	device        string
	width, height int
	url           *url.URL
	command       []string
	maxAge, lag   time.Duration
	maxSize       int
}

// Driver returns the `camera` driver.
func Driver() driver.Driver { return driver.Driver{Name: "camera", Configure: configure} }

func configure(section conf.Node) driver.Spec {
	const leastSide = 16
	section.Only("driver", "device", "width", "height", "url", "command", "max_age", "lag", "max_size")
	c := config{
		width:   section.Get("width").IntIn(leastSide, picture.MaxSide, 640),
		height:  section.Get("height").IntIn(leastSide, picture.MaxSide, 480),
		maxAge:  section.Get("max_age").Duration(2 * time.Second),
		maxSize: section.Get("max_size").IntIn(leastSide, picture.MaxSide, 0),
	}
	if lag := section.Get("lag"); lag.Text() != "0" && lag.Text() != "0s" && lag.Text() != "0ms" {
		c.lag = lag.Duration(200 * time.Millisecond)
	}
	if c.maxAge < 2*c.lag {
		section.Errorf("with a lag of %s, frames would soon be older than a max_age of %s; make max_age %s or more", c.lag, c.maxAge, 2*c.lag)
	}
	c.readSource(section)
	return driver.Spec{
		Readings: []driver.Reading{{Name: reading, Kind: driver.KindImage, MaxAge: c.maxAge}},
		Stop:     "nothing: a camera only looks",
		New:      func(host driver.Host) driver.Device { return newCamera(c, host) },
		Emulate:  func(sim conf.Node) driver.Emulator { return camerasim.New(sim) },
	}
}

// readSource repeats no part of a URL or a command in its errors, since either may hold a password.
func (c *config) readSource(section conf.Node) {
	device, address, command := section.Get("device"), section.Get("url"), section.Get("command")
	switch {
	case device.Exists() && !address.Exists() && !command.Exists():
		if c.device = device.Text(); !strings.HasPrefix(c.device, "/") {
			device.Errorf("device must be a path; write it like /dev/video0")
		}
		return
	case address.Exists() && !device.Exists() && !command.Exists():
		var err error
		if c.url, err = url.Parse(address.Text()); err != nil || c.url.Host == "" || c.url.Scheme != "http" && c.url.Scheme != "https" {
			address.Errorf("url must be like http://127.0.0.1:8080/snapshot, with any marks in its password escaped, as in %%23; " +
				"for RTSP, run ffmpeg as the `command`")
		}
	case command.Exists() && !device.Exists() && !address.Exists():
		if command.IsList() {
			for _, argument := range command.Items() {
				c.command = append(c.command, argument.Text())
			}
		}
		if len(c.command) == 0 || c.command[0] == "" {
			command.Errorf("command must be a list, since no shell reads it; write it like [rpicam-vid, -n, -t, 0, --codec, mjpeg, --flush, -o, \"-\"]")
		}
	default:
		section.Errorf("a camera has one source; give it just one of `device: /dev/video0`, `url: http://…` and `command: […]`")
		return
	}
	for _, key := range []string{"width", "height"} {
		if size := section.Get(key); size.Exists() {
			size.Errorf("only a `device` can be asked for a %s; set it at the source, or scale frames down with max_size", key)
		}
	}
}
