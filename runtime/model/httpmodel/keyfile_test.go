package httpmodel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAKeyInAFile(t *testing.T) {
	const lab = "https://lab.test"
	folder := t.TempDir()
	for name, text := range map[string]string{"good": "file-key\r\n", "empty": "\n", "two": "SECRET\nSECRET", "huge": strings.Repeat("SECRET", longestKeyFile)} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	service := environment{"CREDENTIALS_DIRECTORY": folder, "TYPESAFE_API_KEY": "ts-key"}
	for _, config := range []Config{{URL: lab, KeyFile: folder + "/good"}, {URL: "https://api.typesafe.ai", KeyFile: Credentials + "good"}} {
		if got, err := resolve(config, service.get); err != nil || got.key != "file-key" {
			t.Errorf("%+v: the key is %q, %v", config, got.key, err)
		}
	}
	for config, want := range map[Config]string{
		{KeyFile: Credentials + "good"}:                        "needs a model.url",
		{URL: lab, KeyFile: Credentials + "good", KeyEnv: "K"}: "leave out one",
		{URL: lab, KeyFile: "sk-SECRET"}:                       "no such file",
		{URL: lab, KeyFile: Credentials + "empty"}:             "must hold only the key",
		{URL: lab, KeyFile: Credentials + "two"}:               "must hold only the key",
		{URL: lab, KeyFile: Credentials + "huge"}:              "not a plain file",
		{URL: lab, KeyFile: folder}:                            "not a plain file",
	} {
		if _, err := resolve(config, service.get); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%+v: %v, want %q", config, err, want)
		}
	}
	if _, err := resolve(Config{URL: lab, KeyFile: Credentials + "good"}, allKeys.get); err == nil || !strings.Contains(err.Error(), "LoadCredential=") {
		t.Errorf("outside a service: %v", err)
	}
}
