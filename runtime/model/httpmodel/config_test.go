package httpmodel

import (
	"errors"
	"strings"
	"testing"
)

// These tests read the resolved settings. None sends anything.

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

var allKeys = environment{"TYPESAFE_API_KEY": "ts-key", "OPENROUTER_API_KEY": "or-key", "LAB_KEY": " lab-key\r\n"}

func TestWhereRequestsAndKeysGo(t *testing.T) {
	const typesafe, openrouter = "https://api.typesafe.ai/v1/systemone", "https://openrouter.ai/api/v1/systemone"
	moved := func(base string) environment {
		return environment{"TYPESAFE_API_KEY": "ts-key", "TYPESAFE_BASE_URL": base}
	}
	for name, test := range map[string]struct {
		config          Config
		env             environment
		url, model, key string
	}{
		"TypeSafe first":      {Config{}, allKeys, typesafe, "jev-latest", "ts-key"},
		"a named model":       {Config{Name: "pinned"}, allKeys, typesafe, "pinned", "ts-key"},
		"then OpenRouter":     {Config{}, environment{"TYPESAFE_API_KEY": " \r", "OPENROUTER_API_KEY": "or-key\r", "TYPESAFE_BASE_URL": "https://gw.test"}, openrouter, "~typesafe/jev-latest", "or-key"},
		"base URL":            {Config{}, moved("https://gw.test/ts/"), "https://gw.test/ts/v1/systemone", "jev-latest", "ts-key"},
		"base URL with /v1":   {Config{}, moved("https://gw.test/v1"), "https://gw.test/v1/systemone", "jev-latest", "ts-key"},
		"base URL in full":    {Config{}, moved("https://gw.test/v1/systemone"), "https://gw.test/v1/systemone", "jev-latest", "ts-key"},
		"URL beats base URL":  {Config{URL: "https://gw.test"}, moved("https://gw.test"), "https://gw.test/v1/systemone", "jev-latest", ""},
		"no path":             {Config{URL: "http://lab.test:8080"}, allKeys, "http://lab.test:8080/v1/systemone", "jev-latest", ""},
		"only /v1":            {Config{URL: "http://lab.test/v1/?a=b"}, allKeys, "http://lab.test/v1/systemone?a=b", "jev-latest", ""},
		"a prefix and /v1":    {Config{URL: "http://lab.test/m/v1"}, allKeys, "http://lab.test/m/v1/systemone", "jev-latest", ""},
		"own path and key":    {Config{URL: "http://lab.test/ask", Name: "tiny", KeyEnv: "LAB_KEY"}, allKeys, "http://lab.test/ask", "tiny", "lab-key"},
		"TypeSafe's host":     {Config{URL: "https://API.typesafe.ai:443"}, allKeys, "https://API.typesafe.ai:443/v1/systemone", "jev-latest", "ts-key"},
		"OpenRouter's host":   {Config{URL: "https://openrouter.ai"}, allKeys, openrouter, "~typesafe/jev-latest", "or-key"},
		"key_env comes first": {Config{URL: typesafe, KeyEnv: "LAB_KEY"}, allKeys, typesafe, "jev-latest", "lab-key"},
	} {
		got, err := resolve(test.config, test.env.get)
		if err != nil || got.url.String() != test.url || got.name != test.model || got.key != test.key {
			t.Errorf("%s: got %s, %s, %q, %v", name, got.url, got.name, got.key, err)
		}
	}
}

func TestALookalikeHostGetsNoKey(t *testing.T) {
	for _, url := range []string{
		"http://api.typesafe.ai", "https://api.typesafe.ai:8443", "https://api.typesafe.ai.lab.test",
		"https://api.typesafe.ai@lab.test", "https://lab.test/api.typesafe.ai", "https://x.openrouter.ai",
	} {
		if got, err := resolve(Config{URL: url}, allKeys.get); err != nil || got.key != "" {
			t.Errorf("%s: got key %q, %v", url, got.key, err)
		}
	}
}

func TestNewSaysWhatIsMissing(t *testing.T) {
	const lab = "http://lab.test"
	for _, test := range []struct {
		config Config
		env    environment
		want   string
	}{
		{Config{KeyEnv: "LAB_KEY"}, allKeys, "model.key_env needs a model.url"},
		{Config{URL: lab, KeyEnv: "LAB_KEY"}, environment{"LAB_KEY": " "}, "LAB_KEY is not set, or is empty; export it"},
		{Config{URL: lab, KeyEnv: "sk_SECRET"}, nil, "the variable that model.key_env names is not set"},
		{Config{URL: "https://openrouter.ai"}, environment{"TYPESAFE_API_KEY": "SECRET"}, "OPENROUTER_API_KEY is not set"},
		{Config{}, environment{"TYPESAFE_API_KEY": "SECRET\nmore"}, "copy the key again"},
		{Config{}, environment{"TYPESAFE_API_KEY": "SECRET", "TYPESAFE_BASE_URL": "gw.test"}, "TYPESAFE_BASE_URL: the model URL must start with"},
		{Config{URL: "lab.test"}, nil, "must start with"},
	} {
		_, err := New(test.config, test.env.get)
		wantError(t, err, test.want)
		wantNoSecret(t, err.Error())
		if errors.Is(err, ErrNotConfigured) {
			t.Errorf("%v: a mistake must not pass for having no model", err)
		}
	}

	_, err := New(Config{Name: "pinned"}, environment{}.get)
	wantError(t, err, "TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "--model-url")
	if !errors.Is(err, ErrNotConfigured) {
		t.Errorf("%v is not ErrNotConfigured", err)
	}
}

func TestCheckURL(t *testing.T) {
	for url, want := range map[string]string{
		"":                          "must start with",
		"localhost:8080":            "must start with",
		"127.0.0.1:8080":            "must start with",
		"ftp://me:SECRET@lab.test":  "must start with",
		"http:///v1?key=SECRET":     "no host",
		"http://me:SECRET/@a.test":  "bad port",
		"http://lab.test:70000":     "above 65535",
		"http://me:SECRET@lab test": "a space",
	} {
		err := CheckURL(url)
		wantError(t, err, want)
		wantNoSecret(t, err.Error())
	}
	if err := CheckURL("HTTPS://[::1]:8443/ask"); err != nil {
		t.Error(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "SECRET") {
		t.Errorf("a secret shows in %q", text)
	}
}
