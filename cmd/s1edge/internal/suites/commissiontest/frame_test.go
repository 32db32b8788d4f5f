package commissiontest

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

// touchAt puts the fixed jaw's tip 25 mm above the table, on an arm whose elbow reads 2° too little.
// It returns where that is. The lengths are the SO-101's, less its offsets of a fifth of a millimetre.
func touchAt(arm *feetechsim.Arm, pan, out, pitch float64) (x, y float64) {
	const degree = math.Pi / 180
	sin, cos := math.Sincos(pitch * degree)
	ahead, up := out-30.399-165.527*cos+7.9*sin, 22.6-116.6+165.527*sin+7.9*cos // from the shoulder to the wrist
	upper, fore, reach := math.Hypot(28, 112.57), math.Hypot(134.9, 5.2), math.Hypot(ahead, up)
	rise := math.Atan2(up, ahead) + math.Acos((upper*upper+reach*reach-fore*fore)/(2*upper*reach))
	lift := (math.Atan2(112.57, 28) - rise) / degree
	elbow := (math.Atan2(5.2, 134.9)-math.Atan2(up-upper*math.Sin(rise), ahead-upper*math.Cos(rise)))/degree - lift
	for joint, angle := range map[string]float64{"shoulder_pan": pan, "shoulder_lift": lift, "elbow_flex": elbow - 2, "wrist_flex": pitch - lift - elbow, "wrist_roll": 2.789} {
		arm.Place(joint, feetechsim.Degrees(angle))
	}
	return 38.835 + out*math.Cos(pan*degree), -out * math.Sin(pan*degree)
}

func TestTeachingAFrameAndThenUsingIt(t *testing.T) {
	t.Parallel()
	mosquitto, workspace := brokertest.Start(t), rig.New(t)
	arm := workspace.Example("stack", rig.FastArm, rig.Add(rig.LongTimeouts), rig.Edit{Old: "max_age: 2s", New: "max_age: 5s"}).Arm("arm")
	camera := brokertest.Join(t, broker.Config{URL: mosquitto.URL})
	var picture atomic.Value
	picture.Store(`{"objects": {"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}}}`)
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(30 * time.Millisecond) {
			_ = camera.Publish(t.Context(), broker.Message{Topic: "sensors/camera/blocks", Payload: fmt.Append(nil, picture.Load())})
		}
	}()
	workspace.Run("teach", "stack.yaml", "--frame", "camera.block").Want(t, 2, `did you mean "camera.blocks"`)

	process, enter := workspace.StartInteractive("teach", "stack.yaml", "--frame", "camera.blocks", "--broker", mosquitto.URL)
	answer := func(prompt, line string) { process.AwaitLine(prompt); enter(line) }
	answer("height of the marker", "tall")
	answer("height of the marker", "25")
	if process.AwaitLine("yes to go on"); withTorque(arm) != 0 {
		t.Error("it was made live")
	}
	enter("yes")
	answer("marker for point 1,", "")
	process.AwaitLine("sees 2 objects")
	for i := range 10 {
		process.AwaitLine(fmt.Sprintf("marker for point %d,", i+1))
		x, y := touchAt(arm, float64(i/3*30-45), float64(150+i%3*35), float64(90-i%4*12))
		if i == 4 {
			x += 25 // the marker slips
		}
		picture.Store(fmt.Sprintf(`{"objects": {"marker": {"x": %g, "y": %g, "unit": "px"}, "glare": {"x": null}}}`, 320-2*y, 600-2*x))
		enter("")
		answer("tip of the fixed jaw", "")
	}
	answer("marker for point 11,", "done")
	answer("point 5 is", "drop 5")
	answer("marker for point 10,", "done")
	process.Wait().Want(t, 0, "point 9 ", "blocks.json", "holding")

	rig.WantText(t, workspace.Read("stack.yaml"), "resolution: 2, max_age: 5s, lag: 100ms, frame: blocks.json}")
	elbow := regexp.MustCompile(`zeros:[^}]*?elbow_flex: ([-0-9.]+)`).FindStringSubmatch(workspace.Read("stack.yaml"))
	if elbow == nil {
		t.Fatal(workspace.Read("stack.yaml"))
	}
	if zero, _ := strconv.ParseFloat(elbow[1], 64); math.Abs(zero-2) > 0.4 || withTorque(arm) != 6 {
		t.Errorf("the elbow's zero is %g, and %d joints have torque", zero, withTorque(arm))
	}
	workspace.Run("doctor", "stack.yaml", "--sim").Want(t, 0, "fits its 9 touches")
	workspace.Run("run", "stack.yaml", "--sim").Want(t, 0)
	workspace.Edit("stack.yaml", rig.Edit{Old: "elbow_flex: " + elbow[1], New: "elbow_flex: -2"})
	workspace.Run("doctor", "stack.yaml", "--sim").Want(t, 1, "no longer fits")

	workspace.Edit("stack.yaml", rig.Edit{Old: "blocks.json", New: "missing.json"})
	workspace.Run("run", "stack.yaml", "--sim").Want(t, 2, "--frame")
	process, enter = workspace.StartInteractive("teach", "stack.yaml", "--frame", "camera.blocks", "--broker", mosquitto.URL)
	enter("25\nyes")
	answer("marker for point 1,", "stop")
	process.Wait().Want(t, 1, "holding", "nothing was saved")
}
