package mqtt

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"s1edge/drivers/driver"
)

// A command is an operation, or the stop.
type command struct {
	driver.Operation
	topic, payload template
	whole          map[string]bool // by argument
	longest        map[string]int  // likewise
	confirm        []condition
	timeout        time.Duration
}

// A condition is the value that a reading must have.
type condition struct {
	reading int // its place among the device's
	kind    driver.Kind
	value   template
}

// A template has ${name} wherever an argument goes.
type template string

var (
	placeholder = regexp.MustCompile(`\$\{([^{}]*)\}`)
	// plainValue has nothing that parts the levels of a topic, JSON's values or a firmware's commands.
	plainValue = regexp.MustCompile(`^` + plainPattern + `$`)
)

const plainPattern = `[A-Za-z0-9_.-]+`

func (t template) names() (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(string(t), -1) {
		names = append(names, match[1])
	}
	return names
}

func (t template) fill(args driver.Args) string {
	return placeholder.ReplaceAllStringFunc(string(t), func(match string) string {
		return args[match[len("${"):len(match)-len("}")]].String()
	})
}

func (c *command) message(args driver.Args) driver.Message {
	return driver.Message{Topic: c.topic.fill(args), Payload: []byte(c.payload.fill(args))}
}

func (c condition) want(args driver.Args) (driver.Value, bool) {
	return driver.Text(c.value.fill(args)).As(c.kind)
}

func (c condition) heldBy(value driver.Value, args driver.Args) bool {
	want, ok := c.want(args)
	return ok && want.Number == value.Number && want.Text == value.Text && want.Flag == value.Flag
}

// check refuses arguments that would be more than values. heard is the topics that the device listens to.
func (c *command) check(args driver.Args, heard []string) error {
	for _, arg := range c.Args {
		switch value := args[arg.Name]; {
		case !plainValue.MatchString(value.String()):
			return fmt.Errorf("%s %.40q could be taken for more than a value; use only ASCII letters, digits and _.-", arg.Name, value)
		case c.whole[arg.Name] && value.Number != math.Trunc(value.Number):
			return fmt.Errorf("%s %s has a fraction; use a whole number", arg.Name, value)
		case c.longest[arg.Name] > 0 && len(value.Text) > c.longest[arg.Name]:
			return fmt.Errorf("%s %.40q is too long; keep to %d characters", arg.Name, value, c.longest[arg.Name])
		}
	}
	for _, condition := range c.confirm {
		if _, ok := condition.want(args); !ok {
			return fmt.Errorf("%q could never confirm it; give %s", condition.value.fill(args), condition.kind)
		}
	}
	if topic := c.topic.fill(args); slices.Contains(heard, topic) {
		return fmt.Errorf("%s is read too, so a command would confirm itself; read the topic where the device reports its state", topic)
	}
	return nil
}
