package rules

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"

	"s1edge/runtime/action"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
)

// NoisyName is how the noisy variant is asked for, alone or as in
// noisy-rules:errors=0.1,spread=0.05.
const NoisyName = "noisy-rules"

// StandsIn reports whether a model's name is that of the rules, plain or noisy.
func StandsIn(name string) bool {
	kind, _, _ := strings.Cut(name, ":")
	return name == Name || kind == NoisyName
}

// Unseeded returns a model's name less any seed, so that runs which differ only in their luck go together.
func Unseeded(name string) string {
	name, _, _ = strings.Cut(name, ",seed=")
	return name
}

// Noise is how the noisy rules go wrong.
type Noise struct {
	Errors float64 // the share of picks that are some other call on offer
	// Spread sets the confidence: 1 − Spread·|z| for a right pick and
	// 1 − 4·Spread·|z| for a wrong one, where z is standard normal.
	Spread float64
	Seed   uint64
}

// wrongSpread makes confidence tell something of being right, as a model's does, and not everything.
const wrongSpread = 4

// ParseNoise reads a name that begins with NoisyName.
func ParseNoise(name string) (Noise, error) {
	noise := Noise{Errors: 0.15, Spread: 0.05, Seed: 1}
	_, settings, _ := strings.Cut(name, ":")
	for setting := range strings.FieldsFuncSeq(settings, func(r rune) bool { return r == ',' }) {
		key, text, _ := strings.Cut(setting, "=")
		key, text = strings.TrimSpace(key), strings.TrimSpace(text)
		share, err := strconv.ParseFloat(text, 64)
		switch isShare := err == nil && share >= 0 && share <= 1; {
		case key == "errors" && isShare:
			noise.Errors = share
		case key == "spread" && isShare:
			noise.Spread = share
		case key == "seed":
			noise.Seed, err = strconv.ParseUint(text, 10, 64)
		default:
			err = strconv.ErrRange
		}
		if err != nil {
			return noise, fmt.Errorf("%s cannot take %.40q; write it like %[1]s:errors=0.15,spread=0.05,seed=1, with the first two from 0 to 1", NoisyName, setting)
		}
	}
	return noise, nil
}

func (n Noise) String() string {
	return fmt.Sprintf("%s:errors=%g,spread=%g,seed=%d", NoisyName, n.Errors, n.Spread, n.Seed)
}

// Noisy returns the policy with noise, for one run. The same seed makes the same mistakes.
func (p Policy) Noisy(noise Noise) model.Model { return &noisy{policy: p, Noise: noise} }

type noisy struct {
	Noise
	policy Policy
	asked  atomic.Uint64
}

func (n *noisy) Name() string { return n.String() }

func (n *noisy) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	if len(request.Excerpts) > 0 {
		return n.policy.Ask(ctx, request)
	}
	// Each decision has dice of its own, so two runs that part ways still have the same luck.
	key := fmt.Appendf(nil, "%016x%016x", n.Seed, n.asked.Add(1))
	dice := rand.New(rand.NewChaCha8([32]byte(key)))
	errs, doubt := dice.Float64() < n.Errors, n.Spread*math.Abs(dice.NormFloat64())
	call := n.policy.Choose(request)
	if others := otherCalls(request.Offers, call); errs && len(others) > 0 {
		call, doubt = others[dice.IntN(len(others))], doubt*wrongSpread
	}
	answers := answersFor(request, call)
	next := answers[prompt.NextAction]
	if rest := float64(len(next.Probabilities) - 1); rest > 0 {
		// Two decimals, as servers give, and never so low that another option leads.
		confidence := max(math.Round(100*(1-doubt)), math.Ceil(100/(rest+1))) / 100
		for name := range next.Probabilities {
			next.Probabilities[name] = (1 - confidence) / rest
		}
		next.Probabilities[call.Action] = confidence
	}
	return model.Reply{Model: NoisyName, Answers: answers}, nil
}

// otherCalls lists the slips that can be made: another action, or one other value.
func otherCalls(offers action.Offers, right action.Call) (others []action.Call) {
	for _, offer := range offers {
		base := right
		if offer.Name != right.Action {
			base = firstCall(offer)
			others = append(others, base)
		}
		for i, param := range offer.Params {
			for _, option := range param.Options {
				if option.Value != base.Params.Get(param.Name) {
					others = append(others, withValue(offer, base, i, option.Value))
				}
			}
		}
	}
	return others
}

func firstCall(offer action.Action) action.Call {
	call := action.Call{Action: offer.Name}
	for _, param := range offer.Params {
		value := param.Default
		if len(param.Options) > 0 {
			value = param.Options[0].Value
		}
		call.Params = append(call.Params, action.Field{Name: param.Name, Value: value})
	}
	return call
}

func withValue(offer action.Action, base action.Call, at int, value action.Value) action.Call {
	call := action.Call{Action: offer.Name}
	for _, param := range offer.Params {
		call.Params = append(call.Params, action.Field{Name: param.Name, Value: base.Params.Get(param.Name)})
	}
	call.Params[at].Value = value
	return call
}
