package bench

import (
	"math"
	"slices"
)

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// An Estimate is a value with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// signTest returns the exact two-sided probability of a split at least this
// uneven, if wins and losses were equally likely. Ties carry no evidence.
func signTest(wins, losses int) float64 {
	n, tail := float64(wins+losses), 0.0
	logTerm := -n * math.Ln2 // in logarithms, since 2ⁿ overflows at about a thousand pairs
	for k := range min(wins, losses) + 1 {
		tail += math.Exp(logTerm)
		logTerm += math.Log((n - float64(k)) / float64(k+1))
	}
	return min(1, 2*tail)
}

// wilson estimates a share. Its interval stays honest at none and at all.
func wilson(hits, trials int) Estimate {
	if trials == 0 {
		return Estimate{High: 1}
	}
	n := float64(trials)
	p, pull := float64(hits)/n, z95*z95/n
	centre, half := (p+pull/2)/(1+pull), z95*math.Sqrt((p*(1-p)+pull/4)/n)/(1+pull)
	return Estimate{p, max(0, centre-half), min(1, centre+half)}
}

// pairedShares estimates the difference of two shares from pairs, by Agresti
// and Min's method, which adds half a pair to each of the four outcomes.
func pairedShares(wins, losses, pairs int) Estimate {
	n, lead := float64(pairs+2), float64(wins-losses)
	half := z95 * math.Sqrt(float64(wins+losses+1)-lead*lead/n) / n
	return Estimate{lead / float64(pairs), max(-1, lead/n-half), min(1, lead/n+half)}
}

// mean estimates the mean of two or more values, with Student's interval.
func mean(values []float64) Estimate {
	n, sum, squares := float64(len(values)), 0.0, 0.0
	for _, value := range values {
		sum += value
	}
	for _, value := range values {
		squares += (value - sum/n) * (value - sum/n)
	}
	half := t95(len(values)-1) * math.Sqrt(squares/(n-1)/n)
	return Estimate{sum / n, sum/n - half, sum/n + half}
}

// t95 is Student's quantile. Past the table, Fisher's series is good to three figures.
func t95(freedom int) float64 {
	if table := []float64{12.706, 4.303, 3.182, 2.776, 2.571}; freedom <= len(table) {
		return table[freedom-1]
	}
	f := float64(freedom)
	return z95 + 2.372272/f + 2.822499/(f*f) + 2.555850/(f*f*f)
}

// quantile returns the value of that rank, or 0 if there is none. It sorts values.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[max(0, int(math.Ceil(q*float64(len(values))))-1)]
}
