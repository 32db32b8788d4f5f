package console

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"s1edge/envs/outside"
	"s1edge/runtime/gate"
)

// OutsideTools is all that an outside environment can be made to do, and what it cannot.
type OutsideTools struct {
	Gate        gate.Thresholds       `json:"gate"`
	Actions     []Tool                `json:"actions"`
	Unsupported []outside.Unsupported `json:"unsupported"`
	Stop        bool                  `json:"stop"`
	Notes       []string              `json:"notes,omitempty"`
}

// OutsideToolsOf describes an outside environment.
func OutsideToolsOf(space *outside.Space) OutsideTools {
	tools := OutsideTools{
		Gate: space.Gate, Actions: []Tool{}, Unsupported: append([]outside.Unsupported{}, space.Unsupported...),
		Stop: space.Stops, Notes: space.Notes(),
	}
	for _, a := range space.Actions {
		tools.Actions = append(tools.Actions, Tool{a, space.Gate.For(a)})
	}
	if err := space.Check(); err != nil {
		tools.Notes = append(tools.Notes, "a run would be refused: "+err.Error())
	}
	return tools
}

// Print writes a row for each tool.
func (t OutsideTools) Print(out io.Writer) error {
	fmt.Fprintf(out, "%s, %d unsupported\n", count(len(t.Actions), "action"), len(t.Unsupported))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, tool := range t.Actions {
		params := []string{"no parameters"}
		for i, param := range tool.Params {
			params = append(params[:i], describeParam(param))
		}
		why := fmt.Sprintf("needs %s, because %s", probability(tool.Threshold), tool.Why)
		if tool.Disabled {
			why = "disabled"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t(%s)\n", Line(tool.Name), tool.Risk, Line(strings.Join(params, "; ")), why)
	}
	for _, tool := range t.Unsupported {
		fmt.Fprintf(table, "%s\tunsupported\t%s\n", Line(tool.Name), Line(tool.Why))
	}
	stop := map[bool]string{true: "the environment's own", false: "none"}[t.Stop]
	fmt.Fprint(table, "\n"+field("stop", stop)+rows("", "note", t.Notes...))
	return table.Flush()
}
