package commission

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/frame"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/readings"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/checkup"
)

// A FrameTeach is one camera's frame, which a person teaches with an arm.
type FrameTeach struct{ *robotfile.Framing }

// NewFrameTeach reads a robot file, and checks that the frame and the zeros could be saved.
func NewFrameTeach(path, arm, reading string, more []driver.Driver) (*FrameTeach, error) {
	framing, err := robotfile.LoadToFrame(path, arm, reading, more)
	if err != nil {
		return nil, err
	}
	t := &FrameTeach{framing}
	if _, err := os.Lstat(t.FramePath); err == nil && t.NewKey != "" {
		return nil, fmt.Errorf("%s is there already, and may be something else; give %s a `frame: FILE` to write", t.FramePath, reading)
	}
	if _, err := t.edited(t.settingsOf(t.Arm.Geometry.Zeros)); err != nil {
		return nil, err
	}
	robot, folder := robotfile.Resolved(path), filepath.Dir(robotfile.Resolved(t.FramePath))
	if err := cmp.Or(unix.Access(robot, unix.W_OK), unix.Access(filepath.Dir(robot), unix.W_OK), unix.Access(folder, unix.W_OK)); err != nil {
		return nil, fmt.Errorf("%s or %s could not be saved (%w); teach into a copy that you can write to", path, t.FramePath, err)
	}
	return t, nil
}

// Pixel returns where the camera sees the marker.
func (t *FrameTeach) Pixel(now readings.Snapshot) ([2]float64, error) {
	value, err := now.Value(t.Reading)
	if err != nil {
		return [2]float64{}, err
	}
	objects, _ := value.Native().(map[string]any)
	var seen [][2]float64
	for _, object := range objects {
		if fields, known := object.(map[string]any); known {
			x, _ := fields["x"].(float64)
			y, _ := fields["y"].(float64)
			seen = append(seen, [2]float64{x, y})
		}
	}
	if len(seen) != 1 {
		return [2]float64{}, fmt.Errorf("the camera sees %d objects; leave just the marker in its view", len(seen))
	}
	return seen[0], nil
}

// Angles returns what the joints read.
func (t *FrameTeach) Angles(now readings.Snapshot) (map[string]float64, error) {
	angles := map[string]float64{}
	for _, joint := range t.Arm.Geometry.Joints {
		value, err := now.Value(formula.Ref{Group: t.Arm.Name, Name: joint + "_angle"})
		if err != nil {
			return nil, err
		}
		angles[joint], _ = value.Native().(float64)
	}
	return angles, nil
}

// Fit sets a frame's homography, and returns the zeros to save with it, if it had enough touches
// to find them. A poor fit is an error that comes with its misses.
func (t *FrameTeach) Fit(f *frame.Frame) (zeros []conf.Setting, misses []Miss, err error) {
	found, err := fit(f, t.Arm.Geometry)
	if err != nil {
		return nil, nil, err
	}
	misses, worst := missesOf(f, t.Arm.Geometry, found)
	if _, invertible := f.Homography.Inverse(); !invertible || math.IsInf(misses[worst].Across, 0) {
		return nil, nil, errors.New("no camera could see the points so; if the marker moved between a look and its touch, drop that point")
	}
	if len(f.Touches) >= touchesForZeros {
		zeros = t.settingsOf(found)
	}
	if off := misses[worst].length(); off > poorFit {
		advice := "drop it if it slipped; if many are off, check the marker's height, and that the camera has not moved"
		if zeros == nil {
			advice = fmt.Sprintf("drop it if it slipped, or go on to %d points or more, which correct the joints' zeros", touchesForZeros)
		}
		return nil, misses, fmt.Errorf("point %d is %.1f mm off, and the limit is %d; %s", worst+1, off, poorFit, advice)
	}
	for _, joint := range t.Arm.Geometry.Joints {
		if math.Abs(found[joint]) > largestZero {
			return nil, misses, fmt.Errorf("the zero of %s would be %.0f degrees off; check the marker's height, or calibrate the arm again", joint, found[joint])
		}
	}
	return zeros, misses, nil
}

// settingsOf leaves out the joints whose zeros are never fitted.
func (t *FrameTeach) settingsOf(zeros map[string]float64) (settings []conf.Setting) {
	for _, joint := range fittedJoints(t.Arm.Geometry) {
		settings = append(settings, conf.Setting{Key: joint, Value: strconv.FormatFloat(zeros[joint], 'f', -1, 64)})
	}
	return settings
}

// Save writes the frame file, and then the robot file, which may come to name it.
func (t *FrameTeach) Save(f *frame.Frame, zeros []conf.Setting) error {
	data, err := t.edited(zeros)
	if err == nil {
		err = replaceFile(robotfile.Resolved(t.FramePath), f.Encode())
	}
	if err == nil {
		err = replaceFile(robotfile.Resolved(t.File.Path), data)
	}
	return err
}

// edited reads the robot file anew, since it may have been edited meanwhile.
func (t *FrameTeach) edited(zeros []conf.Setting) ([]byte, error) {
	data, err := conf.ReadFile(t.File.Path)
	if err == nil && zeros != nil {
		data, err = conf.Set(data, []string{"devices", t.Arm.Name, "zeros"}, zeros)
	}
	if err == nil && t.NewKey != "" {
		data, err = conf.Set(data, []string{"devices", t.Reading.Group, "readings", t.Reading.Name}, []conf.Setting{{Key: "frame", Value: t.NewKey}})
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot take `zeros` and `frame`: %w; write the arm's and the reading's entries out plainly", t.File.Path, err)
	}
	return data, nil
}

// examineFrames works each frame's misses out again, with the zeros that its arm has now.
func examineFrames(file *robotfile.File) (findings []checkup.Finding) {
	for _, d := range file.Devices {
		for _, reading := range d.Readings {
			if reading.Frame != nil {
				findings = append(findings, examineFrame(file, reading.Frame, d.Name+"."+reading.Name))
			}
		}
	}
	return findings
}

func examineFrame(file *robotfile.File, f *frame.Frame, reading string) checkup.Finding {
	teach := fmt.Sprintf("run `s1edge teach %s --frame %s`", file.Path, reading)
	if len(f.Touches) == 0 {
		return checkup.Warn("frame", fmt.Sprintf("%s has no touches, so it cannot be checked against the arm; %s", reading, teach))
	}
	at := slices.IndexFunc(file.Devices, func(d *robotfile.Device) bool { return d.Name == f.Arm && d.Geometry != nil })
	if at < 0 {
		return checkup.Of("frame", "", fmt.Errorf("%s was taught with %q, which is no arm with `kinematics` here; %s", reading, f.Arm, teach))
	}
	arm := file.Devices[at].Geometry
	misses, worst := missesOf(f, arm, arm.Zeros)
	off := misses[worst].length()
	if off > poorFit {
		return checkup.Of("frame", "", fmt.Errorf("%s no longer fits: with the present zeros of %s, touch %d is %.1f mm off; put `zeros` back, or %s", reading, f.Arm, worst+1, off, teach))
	}
	fits := fmt.Sprintf("%s fits its %d touches to %.1f mm", reading, len(f.Touches), off)
	if len(f.Touches) < touchesForZeros {
		return checkup.Warn("frame", fmt.Sprintf("%s, but it takes %d to correct the joints' zeros; %s", fits, touchesForZeros, teach))
	}
	return checkup.Of("frame", fits, nil)
}
