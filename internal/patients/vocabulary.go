package patients

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// A patient's stored vocabulary has only the codes that somebody has searched their
// chart for. Most patients have none, and their records cost nothing here.

// A recoding is a change in the codes of one of a patient's FHIR records.
type recoding struct {
	patient       string
	before, after fhir.Codings
}

// relearn keeps the stored vocabularies true to the records. It returns the cells of
// all sightings of the patients in whose chart a search now finds something else.
func (o *Owner) relearn(ctx context.Context, recoded []recoding) (sightings []store.Cell, err error) {
	codes := map[string][]string{}
	for _, r := range recoded {
		codes[r.patient] = append(append(codes[r.patient], r.before.Codes()...), r.after.Codes()...)
	}
	stored, err := o.getVocabularies(ctx, codes)
	if err != nil {
		return nil, err
	}
	outdated := map[string]fhir.Vocabulary{}
	for _, r := range recoded {
		v := stored[r.patient]
		if len(v) > 0 && (r.before != "" || v.Lacks(r.after)) {
			outdated[r.patient] = v.Blank()
		}
	}
	if err := o.learn(ctx, outdated); err != nil {
		return nil, err
	}
	maps.DeleteFunc(outdated, func(patient string, v fhir.Vocabulary) bool { return maps.EqualFunc(v, stored[patient], slices.Equal) })
	keys := keysOf(sightingsPrefix, slices.Sorted(maps.Keys(outdated)))
	rows, err := o.tx.Rows(ctx, keys)
	for i := range rows {
		cells, _ := splitRows(keys[i], rows[i])
		sightings = append(sightings, cells...)
	}
	return sightings, err
}

// vocabularies returns what some codes mean for each patient, and stores those that are sought for the first time.
func (o *Owner) vocabularies(ctx context.Context, codes map[string][]string) (map[string]fhir.Vocabulary, error) {
	all, err := o.getVocabularies(ctx, codes)
	if err != nil {
		return nil, err
	}
	unknown := map[string]fhir.Vocabulary{}
	for patient, sought := range codes {
		for _, code := range sought {
			if _, known := all[patient][code]; known {
				continue
			}
			if unknown[patient] == nil {
				unknown[patient] = fhir.Vocabulary{}
			}
			unknown[patient][code] = nil
		}
	}
	err = o.learn(ctx, unknown)
	for patient, v := range unknown {
		maps.Copy(all[patient], v)
		o.tx.Change(shard.Of(patient)).SoughtCodes += int64(len(v))
	}
	return all, err
}

// getVocabularies returns those of some codes that are stored.
func (o *Owner) getVocabularies(ctx context.Context, codes map[string][]string) (map[string]fhir.Vocabulary, error) {
	var cells []store.Cell
	all := make(map[string]fhir.Vocabulary, len(codes))
	for patient, list := range codes {
		slices.Sort(list)
		for _, code := range slices.Compact(slices.Clone(list)) {
			cells = append(cells, patientCell(vocabularyPrefix, patient, code))
		}
		if len(list) > 0 {
			all[patient] = fhir.Vocabulary{}
		}
	}
	rows, err := o.tx.Get(ctx, cells)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		if r := pack.NewReader(row); r.More() {
			if all[patientOf(cells[i])][cells[i].Field] = fhir.ReadSenses(r); r.Err() != nil {
				return nil, fmt.Errorf("read a vocabulary in shard %d: %w", cells[i].Shard, r.Err())
			}
		}
	}
	return all, nil
}

// learn fills blank vocabularies from their patients' records, and stores them.
func (o *Owner) learn(ctx context.Context, blank map[string]fhir.Vocabulary) error {
	for patients := range slices.Chunk(slices.Sorted(maps.Keys(blank)), chartsAtOnce) {
		keys := keysOf(recordsPrefix, patients)
		rows, err := o.tx.Rows(ctx, keys)
		if err != nil {
			return err
		}
		for i, patient := range patients {
			records, err := recordsUnder(keys[i], rows[i])
			if err != nil {
				return err
			}
			for j := range records {
				blank[patient].Learn(records[j].codings())
			}
			for code, senses := range blank[patient] {
				o.row = o.row[:0]
				senses.Write(&o.row)
				o.tx.Set(patientCell(vocabularyPrefix, patient, code), string(o.row))
			}
		}
	}
	return nil
}
