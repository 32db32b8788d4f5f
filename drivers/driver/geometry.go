package driver

// An Object is something that a sensor has found: its x and y in millimetres in the arm's base
// frame, and perhaps its z and its yaw in degrees. It is nil if the sensor's word on it is unusable.
type Object map[string]float64

// A Planner follows the operations of one action without carrying them out. It refuses
// one that could not follow those before it, in words that need no device's name.
type Planner func(operation string, args Args) error

// A Geometry is for an arm that knows where its tool is, and has the readings x, y and z.
type Geometry struct {
	Workspace Box
	KeepOut   []Box
	Joints    []string           // those that place the tool; each has a reading JOINT_angle
	Zeros     map[string]float64 // each joint's true angle when it reads 0, as under the arm's key `zeros`
	// Tip returns the x, y and z of the fixed jaw's tip, given the joints' true angles.
	Tip func(angles map[string]float64) [3]float64
}

// A Box is a range along each axis, in millimetres.
type Box struct {
	Name    string
	X, Y, Z [2]float64
}

// A Table is an Emulator whose objects lie anywhere, and not only at named places.
type Table interface {
	// Located returns the objects by name, or nil if this one has only named places.
	Located() map[string]Object
	// Locate puts the objects where a real sensor sees them, but for any that the device has moved.
	Locate(objects map[string]Object)
}
