package cli

import (
	"strings"
	"testing"

	"s1edge/envs/app"
	"s1edge/envs/settings"
	"s1edge/runtime/model/httpmodel"
)

func TestWhichDialectAFileWithImagesGets(t *testing.T) {
	const here, there = "http://127.0.0.1:1", "http://127.0.0.1:2"
	for name, test := range map[string]struct {
		file    httpmodel.Config
		flags   modelFlags
		refusal string
	}{
		"none":               {httpmodel.Config{URL: here}, modelFlags{}, "set model.dialect"},
		"the flag's":         {httpmodel.Config{URL: here}, modelFlags{dialect: "ollama"}, ""},
		"the file's":         {httpmodel.Config{Dialect: "ollama"}, modelFlags{url: there}, ""},
		"another server's":   {httpmodel.Config{URL: here, Dialect: "ollama"}, modelFlags{url: there}, "set model.dialect"},
		"one for the bridge": {httpmodel.Config{}, modelFlags{url: "mqtt://127.0.0.1:1", dialect: "ollama"}, "to the bridge"},
		"the rules":          {httpmodel.Config{URL: here}, modelFlags{name: "rules"}, ""},
	} {
		file := settings.Settings{Name: "arm", Model: test.file, Images: []string{"cell"}}
		if err := test.flags.over(&file); err != nil {
			t.Fatal(err)
		}
		m, err := app.OpenModel(&file, true, true)
		if m.Close(); (err != nil) != (test.refusal != "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, test.refusal)
		}
	}
}
