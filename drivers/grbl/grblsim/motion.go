package grblsim

import (
	"math"
	"time"
)

const (
	plannerSize = 15
	timeStep    = time.Millisecond
	// brakingLag is the motion that has been turned into steps already.
	brakingLag = 40 * time.Millisecond
	// coast is how long a mass runs on, uncounted, when its steps end at once.
	coast = 10 * time.Millisecond
)

type planner struct {
	blocks  []block
	speed   float64   // mm/s
	brakeAt time.Time // zero unless a hold is under way
}

// A block is a straight move.
type block struct {
	target, heading         Point
	left, top, acceleration float64 // mm, mm/s and mm/s²
}

func (p Point) plus(times float64, q Point) Point {
	return Point{p[0] + times*q[0], p[1] + times*q[1], p[2] + times*q[2]}
}

func (p Point) length() float64 { return math.Sqrt(p[0]*p[0] + p[1]*p[1] + p[2]*p[2]) }

func (m *Machine) actual() Point { return m.counted.plus(1, m.slip) }
func (m *Machine) braking() bool { return !m.brakeAt.IsZero() }
func (m *Machine) active() bool  { return m.stepping() || m.afterStall != nil }

func (m *Machine) stepping() bool {
	return len(m.blocks) > 0 && (m.state == running || m.state == jogging || m.state == homing || m.braking())
}

// planned is where the queue ends.
func (m *Machine) planned() Point {
	if len(m.blocks) == 0 {
		return m.counted
	}
	return m.blocks[len(m.blocks)-1].target
}

// plan queues a move at feed mm/min, within each axis's limits.
func (m *Machine) plan(target Point, feed float64, moving state) {
	way := target.plus(-1, m.planned())
	b := block{target: target, left: way.length(), top: feed / 60, acceleration: math.Inf(1)}
	if b.left < 1e-6 {
		return
	}
	b.heading = Point{}.plus(1/b.left, way)
	for axis, share := range b.heading {
		b.top = min(b.top, m.settings[maxRate+axis]/60/math.Abs(share))
		b.acceleration = min(b.acceleration, m.settings[acceleration+axis]/math.Abs(share))
	}
	m.blocks, m.state = append(m.blocks, b), moving
}

func (m *Machine) catchUp(now time.Time) {
	for m.active() && !m.now.Add(timeStep).After(now) {
		if m.now = m.now.Add(timeStep); m.stepping() {
			m.step()
		}
		m.work()
	}
	if !m.active() {
		m.now = now
	}
}

// distanceToCorner is the distance to the next corner, where the tool must be at rest.
func (m *Machine) distanceToCorner() (distance float64) {
	for _, b := range m.blocks {
		if b.heading.plus(-1, m.blocks[0].heading).length() > 1e-6 {
			break
		}
		distance += b.left
	}
	return distance
}

func (m *Machine) step() {
	b, dt := &m.blocks[0], timeStep.Seconds()
	if m.braking() && m.now.After(m.brakeAt) {
		if m.speed -= b.acceleration * dt; m.speed <= 0 {
			m.cameToRest()
			return
		}
	} else {
		m.speed = min(m.speed+b.acceleration*dt, b.top, math.Sqrt(2*b.acceleration*m.distanceToCorner()))
	}
	from := m.actual()
	b.left = max(0, b.left-m.speed*dt)
	m.counted = b.target.plus(-b.left, b.heading)
	m.cut(from, m.actual())
	if b.left > 0 {
		return
	}
	if m.blocks = m.blocks[1:]; len(m.blocks) > 0 {
		return
	}
	switch m.speed = 0; {
	case m.state == homing:
		m.endHoming()
	case m.braking():
		m.cameToRest()
	default:
		m.state = idle
	}
}

// cutSteps ends the steps at once, which loses the position.
func (m *Machine) cutSteps() {
	if len(m.blocks) > 0 {
		m.slip = m.slip.plus(m.speed*coast.Seconds(), m.blocks[0].heading)
	}
	m.planner, m.state = planner{}, alarm
	m.setSpindle(false)
}

// startHoming raises z first, as the firmware does.
func (m *Machine) startHoming() {
	home := m.config.Home.plus(-1, m.slip)
	m.plan(Point{m.counted[0], m.counted[1], home[2] + m.settings[pullOff]}, m.settings[homingSeek], homing)
	m.plan(home.plus(m.settings[pullOff], Point{1, 1, 1}), m.settings[homingSeek], homing)
	m.plan(home, m.settings[homingSeek], homing)
	if m.state != homing {
		m.endHoming()
	}
}

func (m *Machine) endHoming() {
	if m.switchDead {
		m.abort(9)
		return
	}
	if m.counted, m.slip = m.config.Home, (Point{}); m.statusAsked {
		m.report()
	}
	m.state = idle
	m.runStartupLines()
}

// cut works the workpiece. A drill breaks if it goes in at rest, or moves sideways inside.
func (m *Machine) cut(from, to Point) {
	const width = 0.05
	if m.config.Surface == nil || to[2] >= *m.config.Surface || m.broken {
		return
	}
	for i, hole := range m.holes {
		if math.Hypot(hole[0]-to[0], hole[1]-to[1]) < width {
			if to[2] < hole[2] {
				m.holes[i][2], m.broken = to[2], !m.spinning
			}
			return
		}
	}
	if m.broken = !m.spinning || from[2] < *m.config.Surface; !m.broken {
		m.holes = append(m.holes, to)
	}
}
