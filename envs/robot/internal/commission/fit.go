package commission

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/cmplx"
	"slices"

	"s1edge/drivers/driver"
	"s1edge/drivers/frame"
)

const (
	// leastTouches fix a homography, and touchesForZeros the joints' zeros too.
	leastTouches, touchesForZeros = 4, 8

	tableZ      = -2.4 // in the base frame, in mm
	poorFit     = 5    // mm
	largestZero = 20   // degrees, as the key `zeros` takes
	// prior weighs a zero against the touches: one of 3° costs as much as a miss of 1 mm.
	prior = 1. / 3
)

// fit sets a frame's homography from its touches. It returns the zeros that go with it.
func fit(f *frame.Frame, arm *driver.Geometry) (zeros map[string]float64, err error) {
	if len(f.Touches) < leastTouches {
		return nil, fmt.Errorf("a frame needs %d points, and has %d; add more", leastTouches, len(f.Touches))
	}
	var pixels, tips []complex128
	for _, touch := range f.Touches {
		tip := tipOf(touch, arm, arm.Zeros)
		pixels, tips = append(pixels, complex(touch.Pixel[0], touch.Pixel[1])), append(tips, complex(tip[0], tip[1]))
	}
	if !spread(pixels, tips) {
		return nil, errors.New("the points lie nearly in a line, or too close together; add some, so that four make a wide quadrilateral")
	}
	var free []string
	if len(f.Touches) >= touchesForZeros {
		free = fittedJoints(arm)
	}

	// The unknowns are eight terms of the homography, and then the free zeros. Those terms are for
	// pixels about their middle and of about unit size, which keeps the equations well conditioned.
	var middle complex128
	var size float64
	for _, pixel := range pixels {
		middle += pixel / complex(float64(len(pixels)), 0)
		size = max(size, cmplx.Abs(pixel-pixels[0]))
	}
	unpack := func(x []float64) (h frame.Homography, zeros map[string]float64) {
		for i, row := range [3][3]float64{{x[0], x[1], x[2]}, {x[3], x[4], x[5]}, {x[6], x[7], 1}} {
			h[i] = [3]float64{row[0] / size, row[1] / size, row[2] - (row[0]*real(middle)+row[1]*imag(middle))/size}
		}
		zeros = maps.Clone(arm.Zeros)
		for i, zero := range x[8:] {
			zeros[free[i]] = zero
		}
		return h, zeros
	}
	// With the misses multiplied through by w, the problem is linear, and needs no first guess.
	x := leastSquares(make([]float64, 8), func(x []float64) (residuals []float64) {
		h, _ := unpack(x)
		for i, p := range pixels {
			row := func(r int) float64 { return h[r][0]*real(p) + h[r][1]*imag(p) + h[r][2] }
			residuals = append(residuals, row(0)-row(2)*real(tips[i]), row(1)-row(2)*imag(tips[i]))
		}
		return residuals
	})
	x = leastSquares(append(x, make([]float64, len(free))...), func(x []float64) (residuals []float64) {
		h, zeros := unpack(x)
		for _, touch := range f.Touches {
			seen, _ := h.Point(touch.Pixel) // missesOf minds the horizon
			tip := tipOf(touch, arm, zeros)
			residuals = append(residuals, tip[0]-seen[0], tip[1]-seen[1], tip[2]-tableZ-f.MarkerHeight)
		}
		for _, zero := range x[8:] {
			residuals = append(residuals, prior*zero)
		}
		return residuals
	})
	f.Homography, zeros = unpack(x)
	for _, joint := range free {
		zeros[joint] = math.Round(zeros[joint]*100)/100 + 0 // as it is saved
	}
	return zeros, nil
}

// fittedJoints leaves out the first, whose zero the homography takes up, and the last, which barely moves the tip.
func fittedJoints(arm *driver.Geometry) []string { return arm.Joints[1 : len(arm.Joints)-1] }

func tipOf(touch frame.Touch, arm *driver.Geometry, zeros map[string]float64) [3]float64 {
	angles := map[string]float64{}
	for _, joint := range arm.Joints {
		angles[joint] = touch.Angles[joint] + zeros[joint]
	}
	return arm.Tip(angles)
}

// A Miss is how far a touch is from the marker that the camera saw, in mm.
type Miss struct{ Across, Above float64 }

func (m Miss) length() float64 { return math.Hypot(m.Across, m.Above) }

// missesOf also returns the index of the worst. A touch beyond the horizon misses without bound.
func missesOf(f *frame.Frame, arm *driver.Geometry, zeros map[string]float64) (misses []Miss, worst int) {
	for i, touch := range f.Touches {
		tip := tipOf(touch, arm, zeros)
		miss := Miss{math.Inf(1), tip[2] - tableZ - f.MarkerHeight}
		if seen, ok := f.Homography.Point(touch.Pixel); ok {
			miss.Across = math.Hypot(tip[0]-seen[0], tip[1]-seen[1])
		}
		if misses = append(misses, miss); miss.length() > misses[worst].length() {
			worst = i
		}
	}
	return misses, worst
}

// spread reports whether some four points have no three nearly in a line, in the image and on the table.
func spread(pixels, tips []complex128) bool {
	const leastShare, leastOnTable = 0.05, 15 // of a triangle's height: against its longest side, and in mm
	wide := func(p []complex128, i, j, k int, least float64) bool {
		a, b := p[j]-p[i], p[k]-p[i]
		longest := max(cmplx.Abs(a), cmplx.Abs(b), cmplx.Abs(a-b))
		return math.Abs(imag(cmplx.Conj(a)*b))/longest > max(leastShare*longest, least)
	}
	triangle := func(i, j, k int) bool { return wide(pixels, i, j, k, 0) && wide(tips, i, j, k, leastOnTable) }
	for i := range pixels {
		for j := range i {
			for k := range j {
				for l := range k {
					if triangle(i, j, k) && triangle(i, j, l) && triangle(i, k, l) && triangle(j, k, l) {
						return true
					}
				}
			}
		}
	}
	return false
}

// leastSquares takes Gauss-Newton steps from x. It may diverge, so its caller must check what is left.
func leastSquares(x []float64, residuals func(x []float64) []float64) []float64 {
	const steps, nudge = 12, 1e-5
	for range steps {
		here := residuals(x)
		columns := make([][]float64, len(x), len(x)+1) // the Jacobian, and then the residuals
		for i := range x {
			nudged := slices.Clone(x)
			nudged[i] += nudge
			columns[i] = residuals(nudged)
			for r := range here {
				columns[i][r] = (columns[i][r] - here[r]) / nudge
			}
		}
		columns = append(columns, here)
		// Gram-Schmidt: shares[i][j] is how much of column i, as it then is, was taken out of column j.
		shares := make([][]float64, len(x))
		for i := range x {
			shares[i] = make([]float64, len(columns))
			for j := i + 1; j < len(columns); j++ {
				shares[i][j] = dot(columns[i], columns[j]) / dot(columns[i], columns[i])
				for r := range here {
					columns[j][r] -= shares[i][j] * columns[i][r]
				}
			}
		}
		step := make([]float64, len(x))
		for i := range slices.Backward(x) {
			step[i] = shares[i][len(x)] - dot(step, shares[i])
			x[i] -= step[i]
		}
	}
	return x
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
