package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/fleet"
	"s1edge/runtime/gate"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

const usePowerSwitch = "It may still be moving: tell a person to use its power switch now."

// A task is one call of start_task.
type task struct {
	robot   string
	cancel  context.CancelFunc
	over    chan struct{}
	outcome fleet.Outcome // once it is over
}

// An endingView is how a task ended. A client may show an agent this or the text, so the text is in it too.
type endingView struct {
	OK            bool          `json:"ok"`
	Text          string        `json:"text"`
	Run           string        `json:"run,omitempty"`
	Status        ending.Status `json:"status"`
	Reason        ending.Reason `json:"reason,omitempty"`
	StopConfirmed bool          `json:"stop_confirmed"`
}

func (s *Server) startTask(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	order, err := s.orderOf(request)
	var outcome fleet.Outcome
	if err == nil {
		outcome, err = s.run(ctx, order, progressOf(ctx, request))
	}
	if err != nil {
		return reply(false, fmt.Sprintf("Nothing was started: %v. Call status to see what each robot can do now.", err)), nil
	}
	view := viewOf(order.Robot, outcome)
	result := reply(view.OK, view.Text)
	result.StructuredContent = view
	return result, nil
}

func (s *Server) orderOf(request *sdk.CallToolRequest) (fleet.Order, error) {
	given, err := decode[struct {
		Robot, Task, Goal string
		Params            action.Fields
	}](request)
	switch {
	case err != nil:
	case given.Goal != "" && !s.config.AllowGoals:
		err = errors.New("this server takes only the robots' own tasks, since a person did not start it with --allow-goals")
	case given.Robot == "" || given.Task == "" && given.Goal == "": // or the robot would start its first
		err = errors.New("name a robot, and one of its tasks")
	}
	return fleet.Order{
		Robot: given.Robot, Start: supervise.Command{Task: given.Task, Goal: given.Goal, Params: given.Params},
		Patience: s.config.Patience, Heartbeat: s.config.Heartbeat,
	}, err
}

// run keeps the task where a stop finds it.
func (s *Server) run(ctx context.Context, order fleet.Order, follow fleet.Follow) (fleet.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &task{robot: order.Robot, cancel: cancel, over: make(chan struct{})}
	defer close(t.over)
	s.mu.Lock()
	if s.tasks[t] = true; s.closing {
		cancel()
	}
	s.mu.Unlock()
	var err error
	if t.outcome, err = fleet.Run(ctx, s.config.Broker, follow, order); t.outcome.Unconfirmed == nil {
		s.forget(t)
	}
	return t.outcome, err
}

func (s *Server) forget(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tasks, t)
}

// progressOf sends a run's news to a client that asked for it. One that does not read loses some, and holds up no stop.
func progressOf(ctx context.Context, request *sdk.CallToolRequest) fleet.Follow {
	token := request.Params.GetProgressToken()
	if token == nil {
		return fleet.Follow{}
	}
	news := make(chan string, 64)
	go func() {
		for count := 1.0; ; count++ {
			select {
			case text := <-news:
				_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: text}) // a lost client cancels the call
			case <-ctx.Done():
				return
			}
		}
	}()
	tell := func(format string, args ...any) {
		select {
		case news <- fmt.Sprintf(format, args...):
		default:
		}
	}
	return fleet.Follow{
		Status: func(robot fleet.Robot) { // every 3 s, which keeps a client from giving up
			if robot.State == supervise.Waiting || robot.State == supervise.Paused {
				tell("%s", strings.TrimSpace(fmt.Sprintf("%s is %s, and needs a person. %s", robot.Robot, robot.State, robot.Detail)))
			}
		},
		Event: func(_ string, line []byte) {
			record, _ := trace.Decode(line) // one of an unknown type is no news
			switch record := record.(type) {
			case *trace.Header:
				tell("Started: %s", record.Goal)
			case *trace.Decision:
				if record.Verdict == gate.Refused {
					tell("Step %d: %s was refused: %s", record.Step, record.Call, record.Why)
				} else {
					tell("Step %d: %s", record.Step, record.Call)
				}
			case *trace.Result:
				tell("Step %d %s: %s", record.Step, map[bool]string{true: "worked", false: "failed"}[record.OK], record.Text)
			}
		},
	}
}

var nextAfter = map[ending.Status]string{
	ending.Incomplete: "The same task is likely to end the same way. Call status: if the robot is stopped, ask a person to look at it and reset it.",
	ending.Failed:     "Something broke. Tell a person, who must put it right and reset the robot.",
	ending.Stopped:    "Do not start it again unless a person says so. If the robot is stopped, only they can reset it.",
}

func viewOf(robot string, outcome fleet.Outcome) endingView {
	view := endingView{Run: outcome.Run, Status: "unknown", StopConfirmed: outcome.Unconfirmed == nil}
	end := outcome.End
	if end != nil {
		view.Status, view.Reason = end.Status, end.Reason
	}
	switch {
	case end == nil:
		view.Text = fmt.Sprintf("The task is not known to be done: %v. Call status before you go on.", outcome.Unknown)
	case end.Status != ending.Completed:
		view.Text = fmt.Sprintf("%s did not complete the task (%s): %s. %s", robot, end.Reason, end.Detail, nextAfter[end.Status])
	case end.GoalMet != nil && !*end.GoalMet:
		view.Text = robot + " came to an end, and says that the goal was not met. Call status to see how things stand."
	case end.Reason == ending.GoalReached:
		view.OK, view.Text = true, robot+" completed the task, in its model's judgment. Nothing measured that, so check the facts in status."
	default:
		view.OK, view.Text = true, fmt.Sprintf("%s completed the task. Actions carried out: %d.", robot, end.Executed)
	}
	if !view.StopConfirmed {
		view.OK, view.Text = false, unconfirmed(robot, outcome.Unconfirmed)+" "+view.Text
	}
	return view
}

func unconfirmed(robot string, why error) string {
	return fmt.Sprintf("The stop of %s is NOT CONFIRMED: %v. %s", robot, why, usePowerSwitch)
}
