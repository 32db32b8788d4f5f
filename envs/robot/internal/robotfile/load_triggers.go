package robotfile

import (
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/trigger"
)

// A Trigger is one entry of `triggers`. Its When needs a robot, so it has only the Condition.
type Trigger struct {
	trigger.Trigger
	Condition *formula.Expr
}

func (l *loader) readTriggers(section conf.Node) {
	const most = 64
	for _, entry := range counted(section, "triggers", most) {
		node := entry.Value
		node.Only("task", "with", "every", "cron", "when", "for", "on_start", "retry")
		t := Trigger{Condition: condition(l.scope, node, "when"), Trigger: trigger.Trigger{
			Name: entry.Key.Identifier("a trigger"), Every: node.Get("every").Duration(0), For: node.Get("for").Duration(0),
			OnStart: node.Get("on_start").Flag(), Retry: readRetry(node.Get("retry")),
		}}
		t.Task = node.Need("task", "NAME").OneOf(namesOf(l.Tasks, func(t Task) string { return t.Name })...)
		for _, given := range node.Get("with").Entries() {
			t.Params = append(t.Params, action.Field{Name: given.Name, Value: formula.Literal(written(given))})
		}
		if _, err := l.Task(t.Task, t.Params); err != nil && l.doc.Mistakes() == 0 {
			entry.Key.Errorf("%v, under `with`", err)
		}
		kinds := slices.DeleteFunc([]string{"every", "cron", "when", "on_start"}, func(key string) bool { return !node.Get(key).Exists() })
		if len(kinds) != 1 || kinds[0] == "on_start" && !t.OnStart {
			entry.Key.Errorf("trigger %q needs just one of `every: 10m`, `cron: \"0 7 * * *\"`, `when: CONDITION` and `on_start: true`", entry.Name)
			continue
		}
		rule := node.Get(kinds[0])
		t.Rule = kinds[0] + " " + rule.Text()
		var err error
		switch kinds[0] {
		case "every":
			if t.Every > 0 && t.Every < 10*time.Millisecond {
				rule.Errorf("no task is that quick; use 10ms or more")
			}
		case "cron":
			if t.Cron, err = trigger.ParseCron(rule.Text()); err != nil {
				rule.Errorf("%q is no schedule: %v; give the minute, hour, day, month and weekday, as in \"0 7 * * 1-5\"", rule.Text(), err)
			}
		case "on_start":
			t.Rule = "on start"
		}
		if t.For > 0 {
			if t.Rule += fmt.Sprint(" for ", t.For); kinds[0] != "when" {
				node.Get("for").Errorf("`for` is how long a `when` must hold; remove it")
			}
		}
		l.Triggers = append(l.Triggers, t)
	}
}

func readRetry(node conf.Node) trigger.Retry {
	if !node.Exists() {
		return trigger.Retry{}
	}
	node.Only("after", "times", "midway")
	return trigger.Retry{After: node.Need("after", "1m").Duration(0), Times: node.Need("times", "5").IntIn(1, 100_000, 0), Midway: node.Get("midway").Flag()}
}
