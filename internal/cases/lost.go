package cases

import (
	"context"
	"maps"
	"slices"

	"github.com/credence-health/credence/auditrec"
)

// dropLostStops holds the stops of each day that has lost accesses against the patients' logs,
// since a timeline keeps the stop of an access that was undone. Each reader has one list of stops.
func (j *Judge) dropLostStops(ctx context.Context, readers []string, stops [][]auditrec.Stop) error {
	if len(j.marks.lost) == 0 {
		return nil
	}
	type readersStop struct {
		reader string
		auditrec.Stop
	}
	unproven, patients := map[readersStop]bool{}, map[string]bool{}
	var period auditrec.Period
	for i, reader := range readers {
		for _, s := range stops[i] {
			if start, end := s.Tick.Start(), (s.Tick + 1).Start(); j.marks.lost[start.Day()] != 0 || j.marks.lost[end.Day()] != 0 {
				unproven[readersStop{reader, s}], patients[s.Patient] = true, true
				period = period.Join(auditrec.Period{First: start, Last: end})
			}
		}
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(patients)), chartsAtOnce) {
		err := j.from.Logs(ctx, some, period, func(i int, log auditrec.Log) {
			for e := range log {
				if e.IsOpening() {
					delete(unproven, readersStop{e.Doctor, auditrec.Stop{Tick: e.Time.Tick(), Patient: some[i]}})
				}
			}
		})
		if err != nil {
			return err
		}
	}
	for i, reader := range readers {
		stops[i] = slices.DeleteFunc(stops[i], func(s auditrec.Stop) bool { return unproven[readersStop{reader, s}] })
	}
	return nil
}
