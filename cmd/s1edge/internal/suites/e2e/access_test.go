package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

// A hub is Mosquitto with the shipped configuration and ACL, and the
// certificates that the docs say how to make.
type hub struct {
	*rig.Workspace
	t                        *testing.T
	passwordPort, signedPort int
}

var hubUsers = []string{"arm", "cart", "operator", "viewer", "bridge", "arm-sensor"}

// secretMark is in every password, so that one search finds any.
const secretMark = "made-up-7c1e"

func passwordOf(user string) string { return secretMark + "-" + user }

func makeCertificates(t *testing.T) *rig.Workspace {
	t.Helper()
	rig.Need(t, "openssl")
	workspace := rig.New(t)
	runScript(t, workspace, strings.ReplaceAll(recipe(t, "openssl req"), "DNS:hub", "IP:127.0.0.1"))
	return workspace
}

// newHub adds moreRules to the ACL.
func newHub(t *testing.T, moreRules ...string) *hub {
	t.Helper()
	rig.Need(t, "mosquitto_passwd")
	h := &hub{Workspace: makeCertificates(t), t: t}
	passwords := ""
	for _, user := range hubUsers {
		passwords += user + ":" + passwordOf(user) + "\n"
		h.Write(user+".password", passwordOf(user)+"\n")
	}
	h.Write("passwords", passwords)
	runScript(t, h.Workspace, "mosquitto_passwd -U passwords")
	h.Write("acl", rig.ReadSource(t, "boards/mosquitto/acl")+strings.Join(moreRules, "\n")+"\n")

	spare, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	rig.Check(t, err)
	h.signedPort = spare.Addr().(*net.TCPAddr).Port
	h.Write("mosquitto.conf", strings.ReplaceAll(rig.ReadSource(t, "boards/mosquitto/mosquitto.conf"), "/etc/mosquitto/s1edge", h.Dir))
	h.Edit("mosquitto.conf",
		rig.Edit{Old: "listener 8883\n"}, // brokertest opens the first listener
		rig.Edit{Old: "listener 8884\n", New: fmt.Sprintf("listener %d 127.0.0.1\n", h.signedPort)})
	settings := h.Read("mosquitto.conf")
	if strings.Count(settings, "\nlistener ") != 1 {
		t.Fatal("the configuration has a listener that this test would not keep to loopback")
	}
	spare.Close()
	h.passwordPort = brokertest.Start(t, settings).Port
	return h
}

func (h *hub) url(user string) string {
	return fmt.Sprintf("mqtts://%s@127.0.0.1:%d", user, h.passwordPort)
}

func (h *hub) signedURL() string { return fmt.Sprintf("mqtts://127.0.0.1:%d", h.signedPort) }

func (h *hub) flags(user string) []string {
	return []string{"--broker-ca", h.Path("ca.crt"), "--broker-password-file", h.Path(user + ".password")}
}

func (h *hub) remote(user string) *remote { return newRemote(h.t, h.url(user), h.flags(user)...) }

func (h *hub) join(user string, filters ...string) *brokertest.Peer {
	h.t.Helper()
	return brokertest.Join(h.t, broker.Config{URL: h.url(user), CA: h.Path("ca.crt"), PasswordFile: h.Path(user + ".password")}, filters...)
}

func wantNoPassword(t *testing.T, texts ...string) {
	t.Helper()
	if text := strings.Join(texts, "\n"); strings.Contains(text, secretMark) {
		t.Errorf("a password shows in:\n%s", text)
	}
}

// Every user publishes on every topic and listens to all. What gets through must be this, and no more.
func TestTheShippedACLAllowsEachRoleOnlyItsOwn(t *testing.T) {
	t.Parallel()
	want := []string{"arm-sensor > sensors/arm/pads > arm"}
	allow := func(from, topic string, to ...string) {
		for _, user := range to {
			want = append(want, from+" > "+topic+" > "+user)
		}
	}
	for _, robot := range []string{"arm", "cart"} {
		allow(robot, broker.Status.Of(robot), robot, "operator", "viewer")
		allow(robot, broker.Events.Of(robot), "operator", "viewer")
		allow(robot, broker.Readings.Of(robot), "operator", "viewer")
		allow(robot, broker.Ack.Of(robot), "operator")
		allow(robot, broker.ModelRequest.Of(robot), "bridge")
		allow("bridge", broker.ModelReply.Of(robot), robot)
		allow("operator", broker.Command.Of(robot), robot)
		allow("operator", broker.Stop.Of(robot), robot)
		allow("operator", broker.Heartbeat.Of(robot), robot)
	}

	// A topic open to all marks when the broker has dealt with what a user sent.
	h := newHub(t, "pattern readwrite mark/#")
	peers := map[string]*brokertest.Peer{}
	for _, user := range hubUsers {
		peers[user] = h.join(user, "#")
	}
	for user, peer := range peers {
		for _, name := range hubUsers {
			peer.Send("sensors/"+name+"/pads", user)
			for _, channel := range []broker.Channel{
				broker.Status, broker.Events, broker.Readings, broker.Command, broker.Stop, broker.Ack, broker.Heartbeat, broker.ModelRequest, broker.ModelReply,
			} {
				peer.Send(channel.Of(name), user)
			}
		}
		peer.Send("mark/"+user, user)
	}
	var got []string
	for user, peer := range peers {
		marks := 0
		peer.Next(func(m broker.Message) bool {
			if strings.HasPrefix(m.Topic, "mark/") {
				marks++
			} else {
				got = append(got, fmt.Sprintf("%s > %s > %s", m.Payload, m.Topic, user))
			}
			return marks == len(peers)
		})
	}
	for _, delivery := range got {
		if !slices.Contains(want, delivery) {
			t.Errorf("allowed: %s", delivery)
		}
	}
	for _, delivery := range want {
		if !slices.Contains(got, delivery) {
			t.Errorf("denied: %s", delivery)
		}
	}
}

func TestOnlyAnOperatorStartsARobotOnTheShippedBroker(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	c := newCell(t, rig.FastArm, rig.LongDeadline, rig.Edit{Old: "\nsim:", New: fmt.Sprintf(
		"\nsupervisor: {ca: %q, cert: %q, key: %q}\nsim:", h.Path("ca.crt"), h.Path("arm.crt"), h.Path("arm.key"))})
	bridge := h.Start(append([]string{"bridge", "--broker", h.url("bridge"), "--model-url", rig.ModelURL(t, plan)}, h.flags("bridge")...)...)
	bridge.AwaitLine("ready")
	c.serveOn(h.signedURL(), "--model-url", h.signedURL())

	watch := h.remote("viewer").watch("arm")
	h.remote("viewer").want(1, "start arm --timeout 3s", "ACL")
	h.remote("cart").want(3, "stop arm --timeout 3s", "NOT CONFIRMED")
	operator := h.remote("operator")
	operator.want(0, "list --json", `"state":"idle"`, `"task":""`)
	c.WantNoActuation(0)

	operator.want(0, "start arm")
	watch.AwaitLine("completed")
	c.WantBlock(red, "middle")
}

func TestPasswordsComeFromTheEnvironmentAndShowNowhere(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	c := newCell(t, rig.FastArm, rig.Edit{Old: "\nsim:", New: fmt.Sprintf(
		"\nsupervisor: {broker: %q, password_env: ARM_PASSWORD, ca: %q}\nsim:", h.url("arm"), h.Path("ca.crt"))})
	c.Setenv("ARM_PASSWORD", passwordOf("arm"))
	robot := c.Start("serve", c.Robot.File, "--model", "rules")
	operator := newRemote(t, h.url("operator"), "--broker-ca", h.Path("ca.crt"))
	operator.Setenv(broker.PasswordVariable, passwordOf("operator"))
	watch := operator.watch("arm", "--json")
	said := operator.want(0, "start arm")
	watch.AwaitRecord("end")
	for _, process := range []*rig.Process{robot, watch} {
		process.Signal(syscall.SIGTERM)
		exit := process.Wait()
		wantNoPassword(t, said, exit.Stdout, exit.Stderr, c.LastTrace().Text)
	}
}

func TestBadCredentialsSayWhatToDo(t *testing.T) {
	t.Parallel()
	h, stranger := newHub(t), makeCertificates(t)
	ca := []string{"--broker-ca", h.Path("ca.crt")}
	for name, test := range map[string]struct {
		ctl     *remote
		code    int
		message string
	}{
		"a wrong password":    {newRemote(t, h.url("operator"), h.flags("viewer")...), 1, "check the user, the password"},
		"no user":             {newRemote(t, strings.Replace(h.url(""), "@", "", 1), ca...), 1, "check the user, the password"},
		"a wrong CA":          {newRemote(t, h.url("operator"), append(h.flags("operator"), "--broker-ca", stranger.Path("ca.crt"))...), 1, "check the CA"},
		"no certificate":      {newRemote(t, h.signedURL(), ca...), 1, "the client certificate"},
		"a foreign one":       {newRemote(t, h.signedURL(), append(ca, "--broker-cert", stranger.Path("arm.crt"), "--broker-key", stranger.Path("arm.key"))...), 1, "the client certificate"},
		"a password in a URL": {newRemote(t, h.url("operator:"+passwordOf("operator")), ca...), 2, broker.PasswordVariable},
	} {
		t.Log(name)
		wantNoPassword(t, test.ctl.want(test.code, "list", test.message))
	}

	robot := newCell(t).serveOn(h.url("arm"), append(h.flags("cart"), "--model", "rules")...)
	wantNoPassword(t, robot.AwaitLine("check the user, the password"))
}

func TestTheShippedBrokerLimitsAPacket(t *testing.T) {
	t.Parallel()
	const largestPayload = 1 << 20
	h := newHub(t)
	arm := h.join("arm", broker.Command.Of("arm"))
	// The broker drops its sender, perhaps in mid-write.
	_ = h.join("operator").Publish(t.Context(), broker.Message{Topic: broker.Command.Of("arm"), Payload: make([]byte, 2*largestPayload)})
	h.join("operator").Send(broker.Command.Of("arm"), strings.Repeat("x", largestPayload))
	if size := len(arm.Next(func(broker.Message) bool { return true }).Payload); size != largestPayload {
		t.Errorf("%d bytes got through", size)
	}
}
