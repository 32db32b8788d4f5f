package console

import (
	"fmt"
	"io"

	"s1edge/runtime/checkup"
)

// PrintFindings prints a checkup, and reports whether the robot passed.
func PrintFindings(out io.Writer, findings []checkup.Finding) (passed bool) {
	graded := map[checkup.Grade]int{}
	for _, finding := range findings {
		graded[finding.Grade]++
		fmt.Fprintf(out, "%-5s %s", finding.Grade, field(Line(finding.Subject), finding.Text))
	}
	fmt.Fprintf(out, "\n%s and %s. Nothing was moved.\n", count(graded[checkup.Failure], "failure"), count(graded[checkup.Warning], "warning"))
	return graded[checkup.Failure] == 0
}
