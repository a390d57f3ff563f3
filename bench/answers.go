package main

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

// A digest stands for a set of results, in any order.
type digest struct {
	Count int
	Sum   uint64
}

// answers are what an interface has said in the end.
type answers struct {
	Verdicts        digest // of each record's newest result
	Audits          digest
	Recommendations digest // for requests; those after a command depend on which others came before
}

var digestSeed = maphash.MakeSeed()

func (d *digest) add(content []byte) {
	d.Count++
	d.Sum += maphash.Bytes(digestSeed, content)
}

// answersIn sums up results, given as JSON Lines, and counts those that revise a verdict.
func answersIn(lines []byte) (a answers, revised int, err error) {
	type result struct {
		Type     schemas.Type `json:"type"`
		ID       string       `json:"id"`
		Patient  string       `json:"patient"`
		Revision int64        `json:"revision"`
		Previous string       `json:"previous_verdict"`
		Fields   []struct {
			Name    string `json:"name"`
			Verdict string `json:"verdict"`
		} `json:"fields"`
		Accesses []struct {
			Doctor  string `json:"doctor"`
			Unusual bool   `json:"unusual"`
		} `json:"accesses"`
	}
	newest := map[[3]string]result{}
	for line := range bytes.Lines(lines) {
		var r result
		if err := json.Unmarshal(line, &r); err != nil {
			return a, 0, err
		}
		if r.Previous != "" {
			revised++
		}
		if key := [3]string{string(r.Type), r.Patient, r.ID}; r.Type != schemas.TypeRecommendation && r.Revision >= newest[key].Revision {
			newest[key] = r
		} else if strings.HasPrefix(r.ID, requestPrefix) {
			a.Recommendations.add(line)
		}
	}
	for key, r := range newest {
		switch r.Type {
		case schemas.TypeReliability:
			a.Verdicts.add(fmt.Append(nil, key, r.Fields))
		case schemas.TypeAuditResult:
			a.Audits.add(fmt.Append(nil, key, r.Accesses))
		}
	}
	return a, revised, nil
}
