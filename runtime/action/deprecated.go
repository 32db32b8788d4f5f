package action

// AppendText appends text as a JSON string.
//
// Deprecated: use encoding/json.
func AppendText(to []byte, text string) []byte { return append(to, Text(text).json...) }

// AppendKey opens the member of a JSON object that has this place in it, from 0.
//
// Deprecated: use encoding/json, with Fields for an object that keeps its order.
func AppendKey(to []byte, place int, name string) []byte {
	if place > 0 {
		to = append(to, ',')
	}
	return append(AppendText(to, name), ':')
}

// AppendJSON appends the object.
//
// Deprecated: use encoding/json.
func (f Fields) AppendJSON(to []byte) []byte {
	object, _ := f.MarshalJSON() // it never fails
	return append(to, object...)
}
