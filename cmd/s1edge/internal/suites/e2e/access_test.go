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

// A secureBroker is Mosquitto with the shipped configuration and ACL, and the
// certificates that the docs say how to make.
type secureBroker struct {
	*rig.Workspace
	t                        *testing.T
	passwordPort, signedPort int
}

var brokerUsers = []string{"arm", "cart", "operator", "viewer", "bridge", "arm-sensor"}

// secretMark is in every password, so that one search finds any.
const secretMark = "made-up-7c1e"

func passwordOf(user string) string { return secretMark + "-" + user }

func makeCertificates(t *testing.T) *rig.Workspace {
	t.Helper()
	rig.Need(t, "openssl")
	workspace := rig.New(t)
	runScript(t, workspace, strings.ReplaceAll(documentedScript(t, "openssl req"), "DNS:hub", "IP:127.0.0.1"))
	return workspace
}

// newSecureBroker adds moreRules to the ACL.
func newSecureBroker(t *testing.T, moreRules ...string) *secureBroker {
	t.Helper()
	rig.Need(t, "mosquitto_passwd")
	b := &secureBroker{Workspace: makeCertificates(t), t: t}
	passwords := ""
	for _, user := range append([]string{"greenhouse", "greenhouse-pump"}, brokerUsers...) {
		passwords += user + ":" + passwordOf(user) + "\n"
		b.Write(user+".password", passwordOf(user)+"\n")
	}
	b.Write("passwords", passwords)
	runScript(t, b.Workspace, "mosquitto_passwd -U passwords")
	b.Write("acl", rig.ReadSource(t, "boards/mosquitto/acl")+strings.Join(moreRules, "\n")+"\n")

	spare, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	rig.Check(t, err)
	b.signedPort = spare.Addr().(*net.TCPAddr).Port
	b.Write("mosquitto.conf", strings.ReplaceAll(rig.ReadSource(t, "boards/mosquitto/mosquitto.conf"), "/etc/mosquitto/s1edge", b.Dir))
	b.Edit("mosquitto.conf",
		rig.Edit{Old: "listener 8883\n"}, // brokertest opens the first listener
		rig.Edit{Old: "listener 8884\n", New: fmt.Sprintf("listener %d 127.0.0.1\n", b.signedPort)})
	settings := b.Read("mosquitto.conf")
	if strings.Count(settings, "\nlistener ") != 1 {
		t.Fatal("the configuration has a listener that this test would not keep to loopback")
	}
	spare.Close()
	b.passwordPort = brokertest.Start(t, settings).Port
	return b
}

func (b *secureBroker) url(user string) string {
	return fmt.Sprintf("mqtts://%s@127.0.0.1:%d", user, b.passwordPort)
}

func (b *secureBroker) signedURL() string { return fmt.Sprintf("mqtts://127.0.0.1:%d", b.signedPort) }

func (b *secureBroker) flags(user string) []string {
	return []string{"--broker-ca", b.Path("ca.crt"), "--broker-password-file", b.Path(user + ".password")}
}

func (b *secureBroker) ctl(user string) *ctlClient { return newCtl(b.t, b.url(user), b.flags(user)...) }

func (b *secureBroker) join(user string, filters ...string) *brokertest.Peer {
	b.t.Helper()
	return brokertest.Join(b.t, broker.Config{URL: b.url(user), CA: b.Path("ca.crt"), PasswordFile: b.Path(user + ".password")}, filters...)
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
		allow(robot, broker.Updates.Of(robot), "operator", "viewer")
		allow(robot, broker.Ack.Of(robot), "operator")
		allow(robot, broker.ModelRequest.Of(robot), "bridge")
		allow("bridge", broker.ModelReply.Of(robot), robot)
		allow("operator", broker.Command.Of(robot), robot)
		allow("operator", broker.Stop.Of(robot), robot)
		allow("operator", broker.Heartbeat.Of(robot), robot)
	}

	// A topic open to all marks when the broker has dealt with what a user sent.
	b := newSecureBroker(t, "pattern readwrite mark/#")
	peers := map[string]*brokertest.Peer{}
	for _, user := range brokerUsers {
		peers[user] = b.join(user, "#")
	}
	for user, peer := range peers {
		for _, name := range brokerUsers {
			peer.Send("sensors/"+name+"/pads", user)
			for _, channel := range []broker.Channel{
				broker.Status, broker.Events, broker.Readings, broker.Updates, broker.Command, broker.Stop, broker.Ack, broker.Heartbeat, broker.ModelRequest, broker.ModelReply,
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
	b := newSecureBroker(t)
	a := newArm(t, rig.FastArm, rig.LongDeadline, rig.Edit{Old: "\nsim:", New: fmt.Sprintf(
		"\nsupervisor: {ca: %q, cert: %q, key: %q}\nsim:", b.Path("ca.crt"), b.Path("arm.crt"), b.Path("arm.key"))})
	bridge := b.Start(append([]string{"bridge", "--broker", b.url("bridge"), "--model-url", rig.ModelURL(t, planMoves)}, b.flags("bridge")...)...)
	bridge.AwaitLine("ready")
	a.serveOn(b.signedURL(), "--model-url", b.signedURL())

	watch := b.ctl("viewer").watch("arm")
	b.ctl("viewer").want(1, "start arm --timeout 3s", "ACL")
	b.ctl("cart").want(3, "stop arm --timeout 3s", "NOT CONFIRMED")
	operator := b.ctl("operator")
	operator.want(0, "list --json", `"state":"idle"`, `"task":""`)
	a.WantNoActuation(0)

	operator.want(0, "start arm")
	watch.AwaitLine("completed")
	a.WantBlock(red, "middle")
}

func TestPasswordsComeFromTheEnvironmentAndShowNowhere(t *testing.T) {
	t.Parallel()
	b := newSecureBroker(t)
	a := newArm(t, rig.FastArm, rig.Edit{Old: "\nsim:", New: fmt.Sprintf(
		"\nsupervisor: {broker: %q, password_env: ARM_PASSWORD, ca: %q}\nsim:", b.url("arm"), b.Path("ca.crt"))})
	a.Setenv("ARM_PASSWORD", passwordOf("arm"))
	robot := a.Start("serve", a.Robot.File, "--model", "rules")
	operator := newCtl(t, b.url("operator"), "--broker-ca", b.Path("ca.crt"))
	operator.Setenv(broker.PasswordVariable, passwordOf("operator"))
	watch := operator.watch("arm", "--json")
	said := operator.want(0, "start arm")
	watch.AwaitRecord("end")
	for _, process := range []*rig.Process{robot, watch} {
		process.Signal(syscall.SIGTERM)
		exit := process.Wait()
		wantNoPassword(t, said, exit.Stdout, exit.Stderr, a.LastTrace().Text)
	}
}

func TestBadCredentialsSayWhatToDo(t *testing.T) {
	t.Parallel()
	b, stranger := newSecureBroker(t), makeCertificates(t)
	ca := []string{"--broker-ca", b.Path("ca.crt")}
	for name, test := range map[string]struct {
		ctl     *ctlClient
		code    int
		message string
	}{
		"a wrong password":    {newCtl(t, b.url("operator"), b.flags("viewer")...), 1, "check the user, the password"},
		"no user":             {newCtl(t, strings.Replace(b.url(""), "@", "", 1), ca...), 1, "check the user, the password"},
		"a wrong CA":          {newCtl(t, b.url("operator"), append(b.flags("operator"), "--broker-ca", stranger.Path("ca.crt"))...), 1, "check the CA"},
		"no certificate":      {newCtl(t, b.signedURL(), ca...), 1, "the client certificate"},
		"a foreign one":       {newCtl(t, b.signedURL(), append(ca, "--broker-cert", stranger.Path("arm.crt"), "--broker-key", stranger.Path("arm.key"))...), 1, "the client certificate"},
		"a password in a URL": {newCtl(t, b.url("operator:"+passwordOf("operator")), ca...), 2, broker.PasswordVariable},
	} {
		t.Log(name)
		wantNoPassword(t, test.ctl.want(test.code, "list", test.message))
	}

	robot := newArm(t).serveOn(b.url("arm"), append(b.flags("cart"), "--model", "rules")...)
	wantNoPassword(t, robot.AwaitLine("check the user, the password"))
}

func TestTheShippedBrokerLimitsAPacket(t *testing.T) {
	t.Parallel()
	const largestPayload = 1 << 20
	b := newSecureBroker(t)
	arm := b.join("arm", broker.Command.Of("arm"))
	// The broker drops its sender, perhaps in mid-write.
	_ = b.join("operator").Publish(t.Context(), broker.Message{Topic: broker.Command.Of("arm"), Payload: make([]byte, 2*largestPayload)})
	b.join("operator").Send(broker.Command.Of("arm"), strings.Repeat("x", largestPayload))
	if size := len(arm.Next(func(broker.Message) bool { return true }).Payload); size != largestPayload {
		t.Errorf("%d bytes got through", size)
	}
}
