package settings

import (
	"cmp"
	"strconv"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model"
)

func (s *Settings) readGuards(section conf.Node) {
	for _, entry := range section.Entries() {
		if name := entry.Name; name == "" || name == "next_action" || name == "goal_reached" || strings.Contains(name, "__") {
			entry.Key.Errorf("%q cannot name a guard, since other questions are named like that; use a word or two, with single underscores", name)
		}
		guard := entry.Value
		guard.Only("instructions", "type", "criteria", "stop_above")
		instructions := guard.Need("instructions", "a question to answer with yes or no")
		question := model.Question{ID: entry.Name, Type: model.Noul, Instructions: Prose(instructions)}
		if question.Instructions == "" {
			instructions.Errorf("guard %q asks nothing; write its question", entry.Name)
		}
		if kind := guard.Get("type").OneOf("noul", "choice", "score"); kind != "" {
			question.Type = model.Type(kind)
		}
		question.Criteria = s.readCriteria(guard.Get("criteria"), question.Type)
		var stopAbove *float64
		if limit := guard.Get("stop_above"); limit.Exists() {
			if stopAbove = new(limit.NumberIn(0, 0.999, 0)); question.Type != model.Noul {
				limit.Errorf("stop_above is a probability of yes, and a %s has none; make the guard a question of yes or no", question.Type)
			}
		}
		s.Guards = append(s.Guards, env.Guard{Question: question, StopAbove: stopAbove})
	}
}

func (s *Settings) readCriteria(node conf.Node, kind model.Type) (criteria []model.Criterion) {
	add := func(name string, meaning conf.Node) {
		criteria = append(criteria, model.Criterion{Name: name, Description: cmp.Or(Prose(meaning), name)})
	}
	most := s.Limits.Options
	switch {
	case kind == model.Score:
		for level, item := range node.Items() {
			add(strconv.Itoa(level), item)
		}
		most = action.MaxLevels
	case kind == model.Noul && !node.Exists():
		return nil
	case kind == model.Noul:
		node.Only("true", "false")
		add("true", node.Get("true"))
		add("false", node.Get("false"))
	default:
		for _, entry := range node.Entries() {
			add(entry.Name, entry.Value)
		}
	}
	if len(criteria) < 2 || len(criteria) > most {
		node.Errorf("a %s has %d criteria here; give it from 2 to %d", kind, len(criteria), most)
	}
	return criteria
}
