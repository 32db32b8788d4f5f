package robot

import (
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/frame"
	"s1edge/envs/robot/internal/commission"
)

// A FrameTeach is one camera's frame, which a person teaches by touching markers with an arm.
type FrameTeach struct {
	File *File  // has just the arm and the camera, for Manual
	Arm  string // its name
	Path string // of the frame file

	teach *commission.FrameTeach
}

// NewFrameTeach reads a robot file, and checks that the frame of DEVICE.READING could be saved.
// arm may be empty if there is only one.
func NewFrameTeach(path, arm, reading string, more ...driver.Driver) (*FrameTeach, error) {
	t, err := commission.NewFrameTeach(path, arm, reading, more)
	if err != nil {
		return nil, err
	}
	file, err := fileOf(t.File, nil)
	return &FrameTeach{file, t.Arm.Name, t.FramePath, t}, err
}

// Pixel waits for a new picture, and returns where the marker is in it.
func (t *FrameTeach) Pixel(m Manual) ([2]float64, error) {
	if err := m.devices.RefreshOne(m.Stopped(), t.teach.Reading.Group); err != nil {
		return [2]float64{}, err
	}
	return t.teach.Pixel(m.devices.Readings.Snapshot())
}

// Angles reads the joints. It does not wait for the camera, since a hand does not keep still.
func (t *FrameTeach) Angles(m Manual) (map[string]float64, error) {
	if err := m.devices.RefreshOne(m.Stopped(), t.Arm); err != nil {
		return nil, err
	}
	return t.teach.Angles(m.devices.Readings.Snapshot())
}

// A Miss is how far a touch is from the marker that the camera saw, in mm.
type Miss struct{ Across, Above float64 }

// Fit sets a frame's homography from its touches. With enough of them it also returns the
// joints' zeros. A poor fit is an error that comes with its misses.
func (t *FrameTeach) Fit(f *frame.Frame) (zeros []conf.Setting, misses []Miss, err error) {
	zeros, found, err := t.teach.Fit(f)
	for _, miss := range found {
		misses = append(misses, Miss(miss))
	}
	return zeros, misses, err
}

// Save writes the frame file, and puts the zeros in the robot file. Each is replaced whole or not at all.
func (t *FrameTeach) Save(f *frame.Frame, zeros []conf.Setting) error { return t.teach.Save(f, zeros) }
