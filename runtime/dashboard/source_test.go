package dashboard

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/internal/testkit"
)

func TestTheBrokersPasswordNeverReachesTheBrowser(t *testing.T) {
	t.Parallel()
	const password = "correct-horse"
	passwords := filepath.Join(t.TempDir(), "passwords")
	if err := exec.Command("mosquitto_passwd", "-c", "-b", passwords, "operator", password).Run(); err != nil {
		brokertest.Start(t) // skips, if Mosquitto is not installed
		t.Fatal(err)
	}
	mosquitto := brokertest.Start(t, "password_file "+passwords)
	serve := func(password string) (site, broker.Config) {
		access := broker.Config{URL: mosquitto.URL, Username: "operator", PasswordFile: filepath.Join(t.TempDir(), "password")}
		testkit.Must(t, os.WriteFile(access.PasswordFile, []byte(password), 0o600))
		server, err := ForFleet(Config{Listen: "0"}, access)
		return siteOf(t, server, err), access
	}

	refused, _ := serve(password + "-mistyped")
	turnedAway := refused.open(echo{})
	turnedAway.sees("password")

	s, access := serve(password)
	b := s.open(echo{Focus: "arm"})
	status := broker.Message{Topic: broker.Status.Of("arm"), Payload: []byte(`{"state":"idle"}`), Retained: true}
	testkit.Must(t, brokertest.Join(t, access).Publish(t.Context(), status))
	b.sees(`"robot":"arm"`)
	mosquitto.Kill()
	for b.next().Broker == "" {
		continue
	}

	failed := s.ask("/api/stop", stopBody)
	failed.want(t, http.StatusOK, `"ok":false`)
	sent := fmt.Sprint(turnedAway.text, b.text, failed, s.ask("/api/runs", ""))
	files, err := fs.ReadDir(web, "web")
	testkit.Must(t, err)
	for _, file := range files {
		sent += fmt.Sprint(s.ask("/"+file.Name(), ""))
	}
	if at := strings.Index(sent, password); at >= 0 {
		t.Errorf("the browser was sent %s", sent[max(0, at-100):at+len(password)])
	}
}
