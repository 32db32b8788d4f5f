package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// readingsTime is longer than a robot at rest takes to repeat its readings.
const readingsTime = 6 * time.Second

type timedReadings struct {
	env.Readings
	at time.Time
}

// A robotView is what an agent is shown of a robot. It has no token, and none of a handoff's offers.
type robotView struct {
	Robot     string          `json:"robot"`
	State     supervise.State `json:"state"`
	Advice    string          `json:"advice"`
	Simulated bool            `json:"simulated"`
	Reason    ending.Reason   `json:"reason,omitempty"`
	Detail    string          `json:"detail,omitempty"`
	Goal      string          `json:"present_or_last_goal,omitempty"`
	Fault     string          `json:"fault,omitempty"`
	Facts     action.Fields   `json:"facts,omitempty"` // each is null while it is unknown
	Tasks     []taskView      `json:"tasks"`
}

type taskView struct {
	Name   string         `json:"name"`
	Goal   string         `json:"goal"`
	Params []action.Param `json:"params,omitempty"`
}

func (s *Server) noteReadings(robot string, readings env.Readings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readings[robot] = timedReadings{readings, time.Now()}
}

// readingsSince returns a robot's readings, if they came after since.
func (s *Server) readingsSince(robot string, since time.Time) (env.Readings, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	readings := s.readings[robot]
	return readings.Readings, readings.at.After(since)
}

// status waits for new readings, so that it never shows the facts from before a task that has just ended.
func (s *Server) status(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(ctx, readingsTime)
	defer cancel()
	<-s.surveyed
	if err := s.fleet.Await(ctx); err != nil {
		return reply(false, "Nothing is known of the robots: "+err.Error()), nil //nolint:nilerr // the agent is to read it
	}
	awaited := func(robot fleet.Robot) bool {
		_, fresh := s.readingsSince(robot.Robot, asked)
		return robot.Live() && !fresh
	}
	robots, _ := s.fleet.Robots()
	for ; slices.ContainsFunc(robots, awaited) && ctx.Err() == nil; robots, _ = s.fleet.Robots() {
		time.Sleep(50 * time.Millisecond)
	}
	views := []robotView{}
	for _, robot := range robots {
		views = append(views, s.view(robot, asked))
	}
	shown := map[string][]robotView{"robots": views}
	text, err := json.Marshal(shown)
	result := reply(true, string(text))
	result.StructuredContent = shown
	return result, err
}

func (s *Server) view(robot fleet.Robot, since time.Time) robotView {
	view := robotView{
		Robot: robot.Robot, State: robot.State, Advice: s.adviceOn(robot), Simulated: robot.Simulated,
		Reason: robot.Reason, Detail: robot.Detail, Goal: robot.Goal, Tasks: []taskView{},
	}
	if !robot.Live() && robot.State != supervise.Offline {
		view.State, view.Reason, view.Detail = "unheard", "", ""
	}
	if readings, fresh := s.readingsSince(robot.Robot, since); fresh && robot.Live() {
		view.Fault = readings.Fault
		for _, fact := range readings.Facts {
			view.Facts = append(view.Facts, action.Field{Name: fact.Name, Value: fact.Value})
		}
	}
	for _, name := range robot.Tasks {
		view.Tasks = append(view.Tasks, taskView{name, robot.Goals[name], robot.TaskParams[name]})
	}
	return view
}

func (s *Server) adviceOn(robot fleet.Robot) string {
	switch {
	case robot.Unconfirmed && !robot.Stopping:
		return "Its stop is NOT CONFIRMED. " + usePowerSwitch
	case robot.State == supervise.Offline && !robot.Lost():
		return "Its program has ended. A person must start it."
	case !robot.Live():
		return "It cannot be heard, and may be moving. Ask a person to look at it."
	case robot.Stopping:
		return "It is stopping. Look again in a moment."
	case robot.State == supervise.Stopped:
		return "A person must see that it is safe, and reset it."
	case robot.State == supervise.Waiting || robot.State == supervise.Paused:
		return "It is in the middle of a task, and waits for a person."
	case robot.State != supervise.Idle || !robot.Serving:
		return "It is at work. Wait until it is idle."
	case robot.Warning != "":
		return "A person must put this right: " + robot.Warning
	case robot.Unsure != "":
		return "A person must confirm its memory: " + robot.Unsure
	case robot.HeartbeatMS > 0 && len(robot.Supervisors) == 0 && !s.config.Heartbeat:
		return "It works only while a person supervises it, and none does. Ask one to."
	}
	return "It can take a task."
}
