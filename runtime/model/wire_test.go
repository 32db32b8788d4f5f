package model

import (
	"bytes"
	"testing"
)

// The quick decoder and the careful one make the same of whatever both accept.
func FuzzBothDecodersAgree(f *testing.F) {
	f.Add([]byte(`{"answers":{"a":{"type":"choice","choice":"x\u00e9","confidence":0.5,"probabilities":{"x\u00e9":1e0,"y":0}},"b":{"type":"noul","noul":1}}}`))
	f.Add([]byte(`{"Answers":{"a":{"TYPE":"score","score":2,"probabilities":{}}},"usage":{"input_tokens":3}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		quick, err := decodeWire(body)
		if err != nil || quick.Answers == nil {
			return
		}
		careful, err := decodeWire(append([]byte(`{"unused":null,`), bytes.TrimSpace(body)[1:]...))
		if got, want := quick.Answers.AppendJSON(nil), careful.Answers.AppendJSON(nil); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s, against %s (%v)", got, want, err)
		}
	})
}
