package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A faultCase is a folder of testdata/faults: a small input in the shape of a real
// system's output, which once gave a wrong result.
type faultCase struct {
	flags  []string
	file   string // the one to read, if not the whole folder
	stdin  string // events to read after the folder's
	status int
	check  func(o *runOutcome)
}

// Each folder is run once, and also twice on a store: half of it, and then all of it.
// The second way has versions meet across a restart, and sends half of them again.
func TestInputsThatOnceWentWrong(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir("testdata/faults")
	must(t, err)
	if len(folders) != len(faultCases) {
		t.Errorf("there are %d folders and %d cases", len(folders), len(faultCases))
	}
	for name, c := range faultCases {
		folder := filepath.Join("testdata/faults", name)
		finish := func(o *runOutcome, flags []string) {
			args := append(slices.Clone(flags), filepath.Join(folder, c.file))
			if c.stdin != "" {
				args = append(args, "-")
			}
			o.run(c.stdin, args...)
			o.want("exit status", o.status, c.status)
			c.check(o)
		}
		t.Run(name+"/once", func(t *testing.T) { finish(newRunOutcome(t), c.flags) })
		t.Run(name+"/stored", func(t *testing.T) {
			o, flags := newRunOutcome(t), append([]string{"--data", t.TempDir()}, c.flags...)
			o.run("", append(slices.Clone(flags), filepath.Join(firstHalves(t, folder), c.file))...)
			finish(o, flags)
		})
	}
}

var inUTC = []string{"--timezone", "UTC"}

var faultCases = map[string]faultCase{
	// Verdicts.
	"revoked-long-ago": {check: func(o *runOutcome) {
		o.wantVerdict("r1", schemas.Uncertain, true)
		o.want("reasons", o.field("r1").Reasons, []schemas.Reason{{
			Code: "serious_report",
			Text: "The authority made a serious finding against the practitioner in January 2024, and too little good work has followed to outlive it.",
		}})
	}},
	"revoked-then-uncertain": {check: func(o *runOutcome) {
		o.want("verdicts", []schemas.Verdict{o.agent("d1").Verdict, o.agent("d2").Verdict}, "[unreliable unreliable]")
	}},
	"board-reinstated": {check: func(o *runOutcome) {
		o.wantReports("036111", [5]int64{})
		o.wantSanctions("036222", schemas.Uncertain, "revoked 2026-01-10 2026-10-10")
		o.wantReports("036333", [5]int64{3: 2})
	}},
	"exclusion-list": {check: func(o *runOutcome) {
		o.wantSanctions("1234567893", schemas.Unreliable, "excluded 2024-01-04 0001-01-01")
		o.wantSanctions("1992753883", schemas.Unreliable, "excluded 2026-06-20 0001-01-01")
		o.want("kinds", []schemas.Kind{o.agent("1234567893").Kind, o.agent("1992753883").Kind}, "[practitioner provider]")
		o.want("agents", len(o.agents), 2)
		o.says(`exclusion with no NPI \(2\)`)
	}},
	"turned-bad":       {check: func(o *runOutcome) { o.wantVerdict("r1", schemas.Unreliable, true) }},
	"ratings-only":     {check: func(o *runOutcome) { o.wantVerdict("r1", schemas.Uncertain, false) }},
	"unrated-hospital": {check: func(o *runOutcome) { o.wantVerdict("r1", schemas.Reliable, true) }},
	"incidents-only": {check: func(o *runOutcome) {
		o.wantVerdict("r2", schemas.Uncertain, false)
		o.want("the newcomer's score", *o.field("r2").Score, 0.9)
	}},

	// A leak.
	"text-of-another-patient": {check: func(o *runOutcome) {
		o.wantReads("bob a", "00:00 tony")
		for line := range strings.Lines(o.printed) {
			if strings.Contains(line, `"patient":"bob"`) && (strings.Contains(line, "Alice") || strings.Contains(line, "HIV")) {
				o.Errorf("Bob is shown Alice's text: %s", line)
			}
		}
	}},

	// A read is missing from the audit.
	"read-of-a-note-is-lost": {check: func(o *runOutcome) {
		o.wantReads("p1 a1", "10:01 d1", "10:02 d1", "10:03 d1", "10:04 d1")
		o.says("1 read has no known patient")
	}},
	"operations":             {check: func(o *runOutcome) { o.want("accesses", len(o.audit("p a").Accesses), 10) }},
	"atna-retrieval-skipped": {check: func(o *runOutcome) { o.wantReads("p1 a1", "10:01 7601000000001") }},
	"stu3-read-as-nothing": {check: func(o *runOutcome) {
		o.wantReads("p1 a1", "10:01 d1")
		o.want("author", o.field("Immunization/i1").Practitioner, "d1")
	}},
	"search-results-in-detail": {check: func(o *runOutcome) {
		for _, patient := range []string{"p1", "p2", "p3"} {
			o.wantReads(patient+" a1", "10:01 d1")
		}
	}},
	"erp-patient-in-entity-name": {check: func(o *runOutcome) {
		if len(o.audit("K000000001 a1").Accesses) != 1 {
			o.says("1 read has no known patient")
		}
	}},
	"contained-patient-in-log": {check: func(o *runOutcome) { o.want("accesses", len(o.audit("urn:cf|P1 a1").Accesses), 1) }},
	"auditevent-no-zone":       {flags: []string{"--timezone", "America/Chicago"}, check: func(o *runOutcome) { o.wantReads("p1 a1", "16:00 d1") }},
	"openemr-pid-in-comments":  {flags: inUTC, check: func(o *runOutcome) { o.wantReads("17 a1", "13:09 nkemp") }},
	"openemr-category": {flags: []string{"--timezone", "UTC", "--map", "indicators=category"}, check: func(o *runOutcome) {
		o.wantReads("17 lab", "09:00 snoop")
	}},
	"fhir-reference-in-csv": {
		flags: []string{"--timezone", "UTC", "--map", "time=TimeGenerated [UTC]", "--map", "doctor=CallerIdentityObjectId", "--map", "patient=RequestUri"},
		check: func(o *runOutcome) { o.wantReads("p1 a1", "15:04 d1", "15:09 d1") },
	},

	// The wrong reader or action.
	"disclosure": {check: func(o *runOutcome) {
		o.wantReads("p a", "10:00 Organization/insurer", "10:00 analytics-app")
		if !o.Failed() {
			o.want("action", o.audit("p a").Accesses[0].Action, schemas.ActionDisclose)
		}
	}},
	"swiss-writes-as-reads": {check: func(o *runOutcome) {
		o.wantReads("p1 a1", "10:01 7601000000001", "10:05 self")
		var actions []schemas.Action
		for _, a := range o.audit("p1 a1").OtherAccesses {
			actions = append(actions, a.Action)
		}
		o.want("other accesses", actions, "[write write write]")
	}},
	"openemr-portal": {flags: inUTC, check: func(o *runOutcome) { o.wantReads("17 a", "20:00 self", "20:00 self", "20:00 self") }},

	// The wrong version.
	"retry-after-correction": {check: func(o *runOutcome) { o.want("author", o.field("v1").Practitioner, "d2") }},
	"same-day-correction":    {check: func(o *runOutcome) { o.wantReports("doc2", [5]int64{4: 1}) }},
	"reload-after-withdrawal": {check: func(o *runOutcome) {
		o.wantReports("doc", [5]int64{})
		o.says(`superseded .*in\.jsonl:3\b.* later "recorded"`)
		again := `{"type":"report","id":"case-1","time":"2026-06-01","recorded":"2027-01-04","practitioner":"doc","severity":"extreme"}`
		o.run(again, "testdata/faults/reload-after-withdrawal", "-")
		o.wantReports("doc", [5]int64{0: 1})
	}},
	"withdrawn-access": {check: func(o *runOutcome) {
		o.wantReads("p1 a")
		o.want("other accesses", len(o.audit("p1 a").OtherAccesses), 0)
		o.wantNoVerdict("v1")
	}},
	"stale-version": {check: func(o *runOutcome) {
		o.wantNoVerdict("AllergyIntolerance/al1")
		o.says(`superseded .*in\.ndjson:2\b`)
	}},
	"deleted-resource": {check: func(o *runOutcome) {
		o.wantNoVerdict("Observation/o")
		earlier := `{"resourceType":"Observation","id":"o","meta":{"versionId":"1","lastUpdated":"2026-12-01T10:00:00Z"},"status":"final",` +
			`"code":{"text":"glucose"},"subject":{"reference":"Patient/p"},"performer":[{"reference":"Practitioner/good"},{"reference":"Organization/org"}]}`
		store := o.TempDir()
		o.run(earlier, "--data", store, "-")
		o.want("earlier author", o.field("Observation/o").Practitioner, "good")
		o.run("", "--data", store, "testdata/faults/deleted-resource")
		o.wantNoVerdict("Observation/o")
	}},
	"provenance-version": {check: func(o *runOutcome) {
		o.want("author", o.field("Observation/o").Practitioner, "good")
		o.want("verdict", o.field("Observation/o").Verdict, schemas.Reliable)
	}},

	// The wrong author.
	"second-hand": {check: func(o *runOutcome) {
		for _, id := range []string{
			"Condition/control-patient-asserted", "Condition/relative-asserted", "Observation/relative-performed",
			"MedicationRequest/patient-reported", "Immunization/parent-recall",
		} {
			o.want("practitioner of "+id, o.field(id).Practitioner, "")
		}
		o.want("status", o.field("AllergyIntolerance/refuted").Status, "refuted")
		o.want("status", o.field("Immunization/not-done").Status, "not-done")
		o.want("author", o.field("Condition/r5-participant-bad").Practitioner, "bad")
		if f := o.field("MedicationRequest/r5-medication"); f.Name != "warfarin" && f.Display != "warfarin" {
			o.Errorf("the medication is %q, shown as %q", f.Name, f.Display)
		}
	}},
	"placeholder-reference": {check: func(o *runOutcome) {
		o.want("practitioner", o.field("Observation/o1").Practitioner, "")
		o.wantNoVerdict("Observation/o2")
		o.wantNoVerdict("Observation/o3")
		o.says("2 records are about no patient")
	}},
	"synthea-provider-column": {flags: []string{"--map", "field=CODE"}, check: func(o *runOutcome) {
		o.want("practitioner", o.field("e1").Practitioner, "doc-1")
		o.want("provider", o.field("e1").Provider, "org-1")
	}},

	// Evidence on the wrong agent.
	"leie-zero-npi": {
		flags:  []string{"--map", "time=EXCLDATE", "--map", "severity=EXCLTYPE", "--words", "1128a1=extreme", "--words", "1128b4=high"},
		status: exitRefused, // three rows name nobody
		check: func(o *runOutcome) {
			o.says(`leie\.csv:2: refused .*leie\.csv:3: refused .*leie\.csv:4: refused .* Refused 3,`)
			o.want("agents", slices.Sorted(maps.Keys(o.agents)), "[1999000011 1999000022]")
			o.wantReports("1999000011", [5]int64{0: 1})
			o.wantReports("1999000022", [5]int64{0: 1})
		},
	},
	"alias-shared-licence": {
		flags: []string{
			"--map", "id=NPI", "--map", "same_as=Provider License Number_1", "--map", "time=Last Update Date",
			"--map", "kind=Entity Type Code", "--words", "1=practitioner",
		},
		check: func(o *runOutcome) {
			o.want("verdict", o.field("v1").Verdict, schemas.Uncertain)
			o.says(`Conflicts .*12345": "alias 1999000011", "alias 1999000022"`)
		},
	},
	"licence-spacing": {
		flags: []string{"--words", "Accusation=low", "--words", "Accusation Dismissed=withdrawn", "--words", "Revoked=extreme"},
		check: func(o *runOutcome) { o.says(`"A 10001", "A10001"`, `"A 10002", "A 10002"`) },
	},
	"xlsx-merged-cells": {check: func(o *runOutcome) { o.wantReports("A 100", [5]int64{0: 1, 3: 1}) }},
	"petition-withdrawn": {flags: []string{"--config", "testdata/faults/petition-withdrawn/words.toml"}, check: func(o *runOutcome) {
		o.wantReports("A100", [5]int64{})
		o.wantReports("A200", [5]int64{3: 1})
	}},

	// Reads that nothing explains.
	"pharmacist-vouches": {check: func(o *runOutcome) {
		o.want("with the pharmacist", o.unusualReaders("vip q"), []string{"snoop"})
		alone := newRunOutcome(o.T)
		alone.run("", "testdata/faults/pharmacist-vouches/ward.jsonl")
		o.want("without", alone.unusualReaders("vip q"), []string{"snoop"})
	}},
	"dormant-chart": {check: func(o *runOutcome) {
		o.want("unusual readers", o.unusualReaders("ex-wife q"), slices.Repeat([]string{"w3-u5"}, 20))
	}},
	"restricted-test": {stdin: `{"type":"audit_command","id":"q","time":"2027-01-01","patient":"teen"}`, check: func(o *runOutcome) {
		first := o.audit("teen q").Accesses[0] // TestAProxyNeverLearnsOfARestrictedTest has what a proxy sees
		o.want("purpose, break the glass and restricted", fmt.Sprint(first.Purpose, " ", first.BreakTheGlass, first.Restricted), "BTG true true")
	}},

	// Ordinary files refused, or the cause not named.
	"date-spellings": {flags: []string{"--timezone", "America/New_York"}, file: "log.csv", stdin: auditOfP1, check: func(o *runOutcome) {
		o.wantReads("p1 a", "15:00 d1", "15:01 d1", "15:02 d1", "15:03 d1", "15:04 d1")
		o.run("", "--map", "id=SEQNO", "--map", "practitioner=PRACTNUM", "--map", "time=AAYEAR", "--map", "severity=AACLASS1",
			"--words", "1110=extreme", "testdata/faults/date-spellings/npdb.csv")
		o.wantReports("501", [5]int64{0: 1})
	}},
	"ratings-with-no-date": {flags: []string{"--dated", "2026-10-01"}, check: func(o *runOutcome) {
		o.want("ratings", o.agent("019901").Evidence.Ratings, [5]float64{3: 1})
	}},
	"unknown-header-message": {status: exitRefused, check: func(o *runOutcome) {
		o.want("ratings", o.agent("d1").Evidence.Ratings, [5]float64{3: 1})
		o.says(`event\.xml\S* refused \(\w+\): [^/]*FHIR[^/]*XML`, `leie\.csv\S* refused \(\w+\): [^/]*NPI[^/]*(time|severity)`)
	}},
}

func (o *runOutcome) wantVerdict(record string, verdict schemas.Verdict, rated bool) {
	o.Helper()
	o.want("verdict of "+record, o.field(record).Verdict, verdict)
	o.want("rated", o.field(record).Rated, rated)
}

func (o *runOutcome) wantSanctions(agent string, verdict schemas.Verdict, want ...string) {
	o.Helper()
	var got []string
	for _, s := range o.agent(agent).Sanctions {
		got = append(got, string(s.Status)+" "+s.Time.Format(time.DateOnly)+" "+s.Until.Format(time.DateOnly))
	}
	o.want("sanctions on "+agent, got, want)
	o.want("verdict on "+agent, o.agent(agent).Verdict, verdict)
}

// unusualReaders has an entry for each unusual read.
func (o *runOutcome) unusualReaders(audit string) (readers []string) {
	o.Helper()
	for _, a := range o.audit(audit).Accesses {
		if *a.Unusual {
			readers = append(readers, a.Doctor)
		}
	}
	return readers
}
