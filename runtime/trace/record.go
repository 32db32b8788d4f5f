// Package trace is the record of a run: JSON Lines, one file to a run,
// appended as the run goes.
package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/model"
	"s1edge/runtime/stop"
)

// Format is the version of the records below. Adding a field or a type keeps it.
const Format = 1

// A Record is a *Header, *Waiting, *Decision, *Unanswered, *Result, *Stop, *Resumed or *End.
type Record interface {
	stamp() (*Stamp, string)
}

// A Stamp opens every record. Encode fills it in.
type Stamp struct {
	Type string    `json:"type"`
	Time time.Time `json:"time"`
}

func (r *Header) stamp() (*Stamp, string)     { return &r.Stamp, "header" }
func (r *Waiting) stamp() (*Stamp, string)    { return &r.Stamp, "waiting" }
func (r *Decision) stamp() (*Stamp, string)   { return &r.Stamp, "decision" }
func (r *Unanswered) stamp() (*Stamp, string) { return &r.Stamp, "unanswered" }
func (r *Result) stamp() (*Stamp, string)     { return &r.Stamp, "result" }
func (r *Stop) stamp() (*Stamp, string)       { return &r.Stamp, "stop" }
func (r *Resumed) stamp() (*Stamp, string)    { return &r.Stamp, "resumed" }
func (r *End) stamp() (*Stamp, string)        { return &r.Stamp, "end" }

// Encode stamps a record and returns its line, with the line end.
func Encode(record Record) ([]byte, error) {
	stamp, kind := record.stamp()
	*stamp = Stamp{kind, time.Now().UTC()}
	decision, isOne := record.(*Decision)
	if !isOne {
		line, err := json.Marshal(record)
		return append(line, '\n'), err
	}
	head, err := json.Marshal(decisionHead{Decision: decision})
	line, unfit := model.AppendAsked(bytes.TrimSuffix(head, []byte("}")), decision.State, decision.Questions)
	return append(decision.Answers.AppendJSON(append(line, `,"answers":`...)), "}\n"...), cmp.Or(err, unfit)
}

// A decisionHead is a decision less its three long fields, which go last in its line, after the pick and its verdict.
type decisionHead struct {
	*Decision
	State     struct{} `json:"state,omitzero"`
	Questions struct{} `json:"questions,omitzero"`
	Answers   struct{} `json:"answers,omitzero"`
}

// Header opens a run.
type Header struct {
	Stamp
	Format     int             `json:"format"`
	Run        string          `json:"run"`
	Robot      string          `json:"robot"`
	Task       string          `json:"task,omitempty"`
	Goal       string          `json:"goal"`
	Params     action.Value    `json:"params,omitzero"`       // of the task
	StartedBy  string          `json:"started_by,omitempty"`  // trigger:NAME, operator or command_line
	Version    string          `json:"version,omitempty"`     // of s1edge
	FileSHA256 string          `json:"file_sha256,omitempty"` // of the robot file
	Model      string          `json:"model"`
	Simulated  bool            `json:"simulated"`
	Shadow     bool            `json:"shadow,omitempty"` // nothing was carried out
	Gate       gate.Thresholds `json:"gate"`
	Memory     action.Fields   `json:"memory,omitempty"`
	Notes      []string        `json:"notes,omitempty"` // what a reader must know to trust the rest
	Actions    []action.Action `json:"actions"`
	Earlier    *Earlier        `json:"earlier,omitempty"`
}

// Waiting says what holds up the start of a run. Nothing is live yet.
type Waiting struct {
	Stamp
	For string `json:"for"` // follows the words "waiting for"
}

// Asked is one step's request and what came back.
type Asked struct {
	Step      int               `json:"step"`
	State     model.State       `json:"state"`
	Questions model.Questions   `json:"questions"`
	Withheld  []action.Withheld `json:"withheld"`
	Cuts      []Cut             `json:"cuts,omitempty"`
	Texts     []string          `json:"texts,omitempty"` // which parts of the observation are no facts
	Filter    *Filtering        `json:"filter,omitempty"`
	Images    []Image           `json:"images,omitempty"`
	Model     string            `json:"model,omitempty"` // the version that answered
	RequestID string            `json:"request_id,omitempty"`
	Answers   model.Answers     `json:"answers"`
	LatencyMS float64           `json:"latency_ms"`
	Usage     model.Usage       `json:"usage"`
}

// A Cut is something left out of a request to make it fit.
type Cut struct {
	Of      string `json:"of"`
	Dropped int    `json:"dropped"`
	Unit    string `json:"unit"`
}

// Decision is a pick and its verdict. It is written before the action starts.
type Decision struct {
	Stamp
	Asked
	action.Call
	Judgments []gate.Judgment `json:"judgments"`
	gate.Ruling
	By string `json:"by,omitempty"` // ByOperator, if it was not the model that picked
	// RefusedBy is set if it was not the gate that refused: ByGuard, ByRepeats or ByRecheck.
	RefusedBy string `json:"refused_by,omitempty"`
}

// ByOperator marks a decision that a person made. It has no judgments.
const ByOperator = "operator"

// What can refuse a pick, besides the gate.
const (
	ByGuard   = "guard"
	ByRepeats = "repeats"
	ByRecheck = "recheck"
)

// Resumed is a person's word to go on asking the model.
type Resumed struct {
	Stamp
	Step     int     `json:"step"`  // the next
	After    string  `json:"after"` // AfterPause or AfterHandoff
	WaitedMS float64 `json:"waited_ms"`
}

// What a run can be resumed after.
const (
	AfterPause   = "pause"
	AfterHandoff = "handoff"
)

// Unanswered is a request that got no answer fit to judge.
type Unanswered struct {
	Stamp
	Asked
	Error string `json:"error"`
}

// Result is how an action went.
type Result struct {
	Stamp
	Step       int     `json:"step"`
	OK         bool    `json:"ok"`
	Text       string  `json:"text"`
	DurationMS float64 `json:"duration_ms"`
	Shadow     bool    `json:"shadow,omitempty"` // it was not carried out
}

// Stop is how the devices took a stop.
type Stop struct {
	Stamp
	Cause     ending.Reason `json:"cause"`
	Detail    string        `json:"detail"`
	Confirmed bool          `json:"confirmed"`
	Devices   []DeviceStop  `json:"devices"`
	Waiting   bool          `json:"waiting,omitempty"` // the run goes on if a person says so
	OnStop    string        `json:"on_stop_error,omitempty"`
}

// DeviceStop is one device's part in a stop.
type DeviceStop struct {
	Device    string  `json:"device"`
	Outcome   string  `json:"outcome"` // confirmed, unconfirmed, not_opened or kept
	LatencyMS float64 `json:"latency_ms"`
	Attempts  int     `json:"attempts"`
	Error     string  `json:"error,omitempty"`
}

// The outcomes of a DeviceStop.
const (
	Confirmed   = "confirmed"
	Unconfirmed = "unconfirmed"
	NotOpened   = "not_opened"
	Kept        = "kept"
)

// StopOf returns the record of a stop.
func StopOf(report stop.Report) *Stop {
	record := &Stop{Cause: report.Cause.Reason, Detail: report.Cause.Detail, Confirmed: report.Confirmed(), Devices: []DeviceStop{}}
	for _, outcome := range report.Devices {
		device := DeviceStop{Device: outcome.Device, Outcome: Confirmed, LatencyMS: Milliseconds(outcome.Latency), Attempts: outcome.Attempts}
		switch {
		case errors.Is(outcome.Err, stop.ErrNotOpened):
			device.Outcome = NotOpened
		case errors.Is(outcome.Err, stop.ErrKept):
			device.Outcome = Kept
		case outcome.Err != nil:
			device.Outcome, device.Error = Unconfirmed, outcome.Err.Error()
		}
		record.Devices = append(record.Devices, device)
	}
	return record
}

// End closes a run.
type End struct {
	Stamp
	Status   ending.Status `json:"status"`
	Reason   ending.Reason `json:"reason"`
	Detail   string        `json:"detail"`
	Steps    int           `json:"steps"`             // decisions made
	Executed int           `json:"executed"`          // actions let through, even if a last check then held one back
	GoalMet  *bool         `json:"goal_met"`          // null where nothing measures the goal
	Aborted  bool          `json:"aborted,omitempty"` // a person gave the task up
}

// Milliseconds returns a duration as records hold it.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
