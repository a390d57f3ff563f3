package evaluate

import (
	"slices"
	"sort"
)

// A fraction counts hits among trials.
type fraction struct{ hits, trials int }

func (f *fraction) count(hit bool) {
	f.trials++
	if hit {
		f.hits++
	}
}

func (f fraction) plus(g fraction) fraction { return fraction{f.hits + g.hits, f.trials + g.trials} }

// share is 0 where there were no trials.
func (f fraction) share() float64 { return float64(f.hits) / float64(max(f.trials, 1)) }

// A detector is the scores that a method gave to bad and to sound subjects.
// It raises an alarm on those below some threshold. Both lists are sorted.
type detector struct{ bad, sound []float64 }

func newDetector(bad, sound []float64) detector {
	return detector{slices.Sorted(slices.Values(bad)), slices.Sorted(slices.Values(sound))}
}

// threshold is the highest that raises an alarm on no more than the share
// falseAlarms, less than 1, of the sound.
func (d detector) threshold(falseAlarms float64) float64 {
	return d.sound[int(falseAlarms*float64(len(d.sound)))]
}

// caught is the share of the bad that lie below that threshold.
func (d detector) caught(falseAlarms float64) float64 {
	return fraction{sort.SearchFloat64s(d.bad, d.threshold(falseAlarms)), len(d.bad)}.share()
}

// auc is the area under the ROC curve: the chance that a bad subject scores
// lower than a sound one, with ties counted half.
func (d detector) auc() float64 {
	halves := fraction{trials: 2 * len(d.bad) * len(d.sound)}
	for _, score := range d.sound {
		below := sort.SearchFloat64s(d.bad, score)
		upTo := sort.Search(len(d.bad), func(i int) bool { return d.bad[i] > score })
		halves.hits += below + upTo
	}
	return halves.share()
}
