package model

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"s1edge/runtime/action"
)

// AppendJSON appends the answers, in the order of the alphabet.
func (a Answers) AppendJSON(to []byte) []byte {
	return appendSorted(to, a, func(to []byte, answer Answer) []byte {
		to = action.AppendText(append(to, `{"type":`...), string(answer.Type))
		if answer.Choice != "" {
			to = action.AppendText(append(to, `,"choice":`...), answer.Choice)
		}
		for i, number := range [...]*float64{answer.Noul, answer.Score, answer.Confidence} {
			if number != nil {
				to = appendNumber(append(to, [...]string{`,"noul":`, `,"score":`, `,"confidence":`}[i]...), *number)
			}
		}
		if len(answer.Probabilities) > 0 {
			to = appendSorted(append(to, `,"probabilities":`...), answer.Probabilities, appendNumber)
		}
		return append(to, '}')
	})
}

func appendSorted[T any](to []byte, members map[string]T, appendValue func([]byte, T) []byte) []byte {
	names := slices.AppendSeq(make([]string, 0, 16), maps.Keys(members))
	slices.Sort(names)
	to = append(to, '{')
	for i, name := range names {
		to = appendValue(action.AppendKey(to, i, name), members[name])
	}
	return append(to, '}')
}

func appendNumber(to []byte, number float64) []byte {
	if math.IsNaN(number) || math.IsInf(number, 0) { // from a model in this process, in a part that is not checked
		return append(to, "null"...)
	}
	return strconv.AppendFloat(to, number, 'g', -1, 64)
}
