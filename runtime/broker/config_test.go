package broker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestABadConfigSaysWhatToDo(t *testing.T) {
	t.Setenv(PasswordVariable, "")
	t.Setenv("EMPTY_PASSWORD", "")
	secret, missing := fileWith(t, "hunter2"), filepath.Join(t.TempDir(), "missing")
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{}, "write it like mqtt://"},
		{Config{URL: "localhost:1883"}, "write it like mqtt://"},
		{Config{URL: "http://localhost"}, "write it like mqtt://"},
		{Config{URL: "mqtt://:1883"}, "write it like mqtt://"},
		{Config{URL: "mqtt://localhost/topic"}, "write it like mqtt://"},
		{Config{URL: "mqtt://localhost:0"}, "1 to 65535"},
		{Config{URL: "mqtt://localhost:65536"}, "1 to 65535"},
		{Config{URL: "mqtt://localhost?password=hunter2"}, "no options"},
		{Config{URL: "mqtt://arm:hunter2@localhost"}, PasswordVariable},
		{Config{URL: "mqtt://localhost", PasswordFile: secret}, "no user"},
		{Config{URL: "mqtt://arm@localhost", PasswordFile: missing}, "cannot read the broker's password"},
		{Config{URL: "mqtt://arm@localhost", PasswordEnv: "EMPTY_PASSWORD"}, "EMPTY_PASSWORD is not set"},
		{Config{URL: "mqtt://localhost", CA: secret}, "write mqtts://"},
		{Config{URL: "mqtt://localhost", Key: secret}, "write mqtts://"},
		{Config{URL: "mqtts://localhost", CA: missing}, "cannot read the broker's CA"},
		{Config{URL: "mqtts://localhost", CA: secret}, "holds no certificate"},
		{Config{URL: "mqtts://localhost", Cert: secret}, "both the certificate and its key"},
	} {
		if err := c.config.Check(); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q and no password", c.config, err, c.want)
		}
	}
}

func TestWhoWeAreToABroker(t *testing.T) {
	t.Setenv(PasswordVariable, "usual")
	t.Setenv("NAMED_PASSWORD", "named")
	own := Config{URL: "mqtt://arm@hub"}
	for name, c := range map[string]struct {
		config Config
		want   string
	}{
		"usual variable":    {own, "mqtt://hub:1883 arm usual"},
		"named variable":    {Config{URL: "mqtts://[::1]", Username: "arm", PasswordEnv: "NAMED_PASSWORD"}, "mqtts://[::1]:8883 arm named"},
		"file":              {Config{URL: own.URL, PasswordEnv: "NAMED_PASSWORD", PasswordFile: fileWith(t, "filed\r\n")}, "mqtt://hub:1883 arm filed"},
		"for no other":      {own.For(""), "mqtt://hub:1883 arm usual"},
		"for the same":      {own.For("mqtt://HUB:1883/"), "mqtt://hub:1883 arm usual"},
		"for another host":  {own.For("mqtt://guest@other"), "mqtt://other:1883 guest "},
		"for another port":  {own.For("mqtt://hub:1884"), "mqtt://hub:1884  "},
		"for another twice": {own.For("mqtt://guest@other").For("mqtt://guest@other"), "mqtt://other:1883 guest "},
		"for no TLS":        {Config{URL: "mqtts://arm@hub:1883", CA: "ca.pem"}.For("mqtt://hub"), "mqtt://hub:1883  "},
		"for the only one":  {Config{}.For("mqtt://arm@other"), "mqtt://other:1883 arm usual"},
	} {
		a, err := c.config.Read()
		if got := a.Address + " " + a.Username + " " + a.Password; err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
