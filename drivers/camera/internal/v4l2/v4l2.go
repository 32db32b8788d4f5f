// Package v4l2 reads frames from a Video4Linux capture device, on any little-endian Linux.
package v4l2

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel's structures, from linux/videodev2.h. A uintptr gives each its size and alignment on 32 and 64 bits.
type (
	format struct {
		kind                  uint32
		_                     [0]uintptr
		width, height, pixels uint32
		_                     [188]byte
	}
	bufferRequest struct {
		count, kind, memory uint32
		_                   [2]uint32
	}
	buffer struct {
		index, kind, used, flags, _ uint32
		stamp                       unix.Timeval
		_                           [5]uint32
		memory                      uint32
		offset                      uintptr
		length, _, _                uint32
	}
)

const (
	videoCapture, memoryMapped   = 1, 1
	flagDamaged                  = 0x40
	stampKinds, stampIsMonotonic = 0xE000, 0x2000

	write, readWrite = 1<<30 | 'V'<<8, 3<<30 | 'V'<<8
	setFormat        = readWrite | 5
	requestBuffers   = readWrite | 8
	queryBuffer      = readWrite | 9
	queueBuffer      = readWrite | 15
	dequeueBuffer    = readWrite | 17
	streamOn         = write | 18
)

func ioctl[T any](fd int, request uintptr, argument *T) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request|unsafe.Sizeof(*argument)<<16, uintptr(unsafe.Pointer(argument)))
		if errno == 0 {
			return nil
		} else if errno != unix.EINTR {
			return errno
		}
	}
}

// A Device is a camera that is streaming. It is for one goroutine.
type Device struct {
	path    string
	fd      int
	buffers [][]byte
	held    *buffer // what Read last returned
}

var errFormat = errors.New("it gives no MJPEG")

// Open starts a device in the first of the formats that it has, at the nearest size that it has.
func Open(path string, width, height int, formats ...string) (*Device, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	d := &Device{path: path, fd: fd}
	if err != nil {
		return nil, d.explain(err)
	}
	if err = d.choose(width, height, formats); err == nil {
		err = d.start()
	}
	if err != nil {
		d.Close()
		return nil, d.explain(err)
	}
	return d, nil
}

func (d *Device) choose(width, height int, formats []string) error {
	for _, name := range formats {
		pixels := binary.LittleEndian.Uint32([]byte(name))
		f := format{kind: videoCapture, width: uint32(width), height: uint32(height), pixels: pixels}
		if err := ioctl(d.fd, setFormat, &f); err != nil || f.pixels == pixels { // a driver swaps in one that it has
			return err
		}
	}
	return errFormat
}

func (d *Device) start() error {
	request := bufferRequest{count: 4, kind: videoCapture, memory: memoryMapped}
	if err := ioctl(d.fd, requestBuffers, &request); err != nil {
		return err
	}
	for index := range request.count {
		b := buffer{index: index, kind: videoCapture, memory: memoryMapped}
		if err := ioctl(d.fd, queryBuffer, &b); err != nil {
			return err
		}
		mapped, err := unix.Mmap(d.fd, int64(uint32(b.offset)), int(b.length), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		d.buffers = append(d.buffers, mapped)
		if err := ioctl(d.fd, queueBuffer, &b); err != nil {
			return err
		}
	}
	return ioctl(d.fd, streamOn, new(uint32(videoCapture)))
}

// Read returns the oldest frame in the queue, and when the kernel got it. The bytes last until the next call.
// A frame that the kernel knows to be damaged is cut to its first two.
func (d *Device) Read(ctx context.Context) (data []byte, taken time.Time, err error) {
	if d.held != nil {
		if err := ioctl(d.fd, queueBuffer, d.held); err != nil {
			return nil, taken, d.explain(err)
		}
		d.held = nil
	}
	for ctx.Err() == nil {
		b := buffer{kind: videoCapture, memory: memoryMapped}
		if err := ioctl(d.fd, dequeueBuffer, &b); errors.Is(err, unix.EAGAIN) {
			const milliseconds = 100
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(d.fd), Events: unix.POLLIN}}, milliseconds) // the ioctl says what is wrong
			continue
		} else if err != nil {
			return nil, taken, d.explain(err)
		}
		if d.held = &b; b.flags&stampKinds != stampIsMonotonic {
			return nil, taken, fmt.Errorf("%s does not say when its frames were taken; read it with ffmpeg, as the `command`", d.path)
		}
		if b.flags&flagDamaged != 0 {
			b.used = min(b.used, 2)
		}
		var clock unix.Timespec
		now := time.Now()
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &clock) // Linux always has it
		return d.buffers[b.index][:b.used], now.Add(-max(0, time.Duration(clock.Nano()-b.stamp.Nano()))), nil
	}
	return nil, taken, ctx.Err()
}

// Close ends the stream.
func (d *Device) Close() {
	for _, mapped := range d.buffers {
		_ = unix.Munmap(mapped) // it was mapped
	}
	_ = unix.Close(d.fd) // nothing was written
}

func (d *Device) explain(err error) error {
	fix := "check its cable, and find its path with `v4l2-ctl --list-devices`"
	switch {
	case errors.Is(err, errFormat):
		fix = "use rpicam-vid or ffmpeg as the `command`"
	case errors.Is(err, unix.EACCES):
		fix = "add this user to the group video, and log in again"
	case errors.Is(err, unix.EBUSY):
		fix = "close the program that has the camera"
	case errors.Is(err, unix.ENOTTY), errors.Is(err, unix.EINVAL):
		fix = "it seems to be no camera, so find the right path with `v4l2-ctl --list-devices`"
	}
	return fmt.Errorf("%s: %w; %s", d.path, err, fix)
}
