package producers_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// Each table is held to the JSON that says the same.
func TestVersionColumns(t *testing.T) {
	for table, event := range map[string]string{
		"id,time,provider,outcome,recorded\ne,2026-03-04,h,bad,13/03/2026":  `{"type":"experience","id":"e","time":"2026-03-04","provider":"h","outcome":"bad","recorded":"2026-03-13"}`,
		"id,time,kind,same_as,recorded\nd,2026-03-04,provider,e,2026-03-05": `{"type":"alias","id":"d","time":"2026-03-04","kind":"provider","same_as":["e"],"recorded":"2026-03-05"}`,
		"id,patient,field,recorded,withdrawn\nr,p,,2026-03-05,true":         `{"type":"record","id":"r","patient":"p","recorded":"2026-03-05","withdrawn":true}`,
		"id,patient,field,field_status\nr,p,flu,refuted":                    `{"type":"record","id":"r","patient":"p","fields":[{"name":"flu","status":"refuted"}]}`,
		"time,user,patient,recorded,withdrawn\n2026-03-04,d,p,2026-03-05,1": `{"type":"access","time":"2026-03-04","doctor":"d","patient":"p","recorded":"2026-03-05","withdrawn":true}`,
		"id,time,patient,withdrawn\na,,p,yes":                               `{"type":"audit_command","id":"a","patient":"p","withdrawn":true}`,
	} {
		read(t, none, table).wantEvents(t, read(t, none, event).wantRefusals(t).events...).wantRefusals(t)
	}
	read(t, producers.Options{Type: "record"}, "id,patient,withdrawn\nr,p,true\n").wantEvents(t, `{"type":"record","id":"r","patient":"p","withdrawn":true}`)
}

func TestStatusOfAField(t *testing.T) {
	read(t, none, "id,patient,field,Status\nr,p,flu,Ruled out\nr,p,pulse,final\nr,p,gout,entered-in-error\n").wantRefusals(t).
		wantEvents(t, `{"type":"record","id":"r","patient":"p","fields":[{"name":"flu","status":"refuted"},{"name":"pulse"}]}`)
}

func TestColumnsThatOnlyShareAName(t *testing.T) {
	const header, row = "id,time,practitioner,outcome,Recorded\n", "a,2026-03-04T09:30:00Z,Zoë,good,"
	for _, cell := range []string{"yes", "Zo\xeb", "#N/A", "03/04/2026"} {
		read(t, none, header+row+cell).wantEvents(t, experience("a")).wantRefusals(t).wantNotices(t, `column "Recorded"`)
	}
	read(t, producers.Options{Map: pairs{"recorded": "Recorded"}}, header+row+"yes").wantEvents(t).wantRefusals(t, `2 invalid_value: "recorded"`)
	read(t, producers.Options{Map: pairs{"time": "Recorded"}}, "Recorded,user,patient\n2026-03-04,d,p\n").wantEvents(t, accessAt("2026-03-04T00:00:00Z"))
	read(t, none, "id,time,doctor,patient,field,access_type\nr,,d,p,x,view\n").
		wantEvents(t, `{"type":"record","id":"r","patient":"p","practitioner":"d","fields":[{"name":"x"}]}`)
	// Its dates do not put the order of the others in doubt.
	read(t, none, "time,user,patient,recorded\n03/04/2026,d,p,\n13/04/2026,d,p,04/14/2026\n").wantRefusals(t)
}

func TestALoadWithNoIDsIsToldThatItMayMeetAnEarlierOne(t *testing.T) {
	for content, want := range map[string]int{
		"time,practitioner,outcome\n2026-03-04,a,good\n2026-03-04,b,good": 1,
		"id,time,practitioner,outcome\ne1,2026-03-04,a,good":              0,
		"time,practitioner,rater,level\n2026-03-04,a,sam,4":               0,
	} {
		reader, told := newReader(t, none), 0
		reader.Durable, reader.Notice = true, func(text string) { told += strings.Count(text, "earlier load") }
		for _, err := range reader.Stream(t.Context(), "a.csv", strings.NewReader(content)) {
			if err != nil {
				t.Fatal(err)
			}
		}
		if told != want {
			t.Errorf("%q gave %d notices, want %d", content, told, want)
		}
	}
}

func TestColumnsThatAskForADeletion(t *testing.T) {
	const (
		counts    = `{"type":"rating","id":"r","time":"2026-03-04T09:30:00Z","provider":"h","level":4}`
		withdrawn = `{"type":"rating","id":"r","time":"2026-03-04T09:30:00Z","provider":"h","withdrawn":true,"level":4}`
	)
	with := func(o producers.Options, column string) outcome {
		name, cell, _ := strings.Cut(column, "=")
		return read(t, o, "id,time,provider,level,"+name+"\nr,2026-03-04T09:30:00Z,h,4,"+cell+"\n")
	}
	for _, column := range []string{"is_deleted=1", "Voided=Y", "__deleted=true", "deleted_at=2026-04-01 10:00", "Date Voided=03/04/2026", "op=d", "Status=entered-in-error"} {
		with(none, column).wantEvents(t, withdrawn)
		with(producers.Options{Map: pairs{"withdrawn": ""}}, column).wantEvents(t, counts)
	}
	for _, column := range []string{"is_deleted=0", "is_deleted=NULL", "deleted_at=0000-00-00 00:00:00", "deleted_at=9999-12-31", "deleted_at=1900-01-01", "op=u", "Status=final"} {
		with(none, column).wantEvents(t, counts)
	}
	for _, column := range []string{"deleted=D", "Status=D"} {
		with(none, column).wantEvents(t).wantRefusals(t, "2 ambiguous…--words")
		with(producers.Options{Words: pairs{"D": "withdrawn"}}, column).wantEvents(t, withdrawn)
		with(producers.Options{Words: pairs{"D": "false"}}, column).wantEvents(t, counts)
	}

	read(t, none, "ACCESS_TIME,USER_ID,PAT_ID,IS_DELETED\n2026-03-04,d,p,Y\n").wantEvents(t, access(`"doctor":"d","patient":"p","withdrawn":true`))
	read(t, none, "time,user,patient,operation\n2026-03-04,d,p,DELETE\n").wantEvents(t).wantRefusals(t, "2 ambiguous…--map action=")
	read(t, none, "time,user,patient,action\n2026-03-04,d,p,voided\n").wantEvents(t).wantRefusals(t, "2 ambiguous…--map withdrawn=")
	read(t, none, "id,patient,limit,deleted\nq,p,3,1\n").wantEvents(t).wantRefusals(t, "2 invalid_value…cannot be taken back")
}

func TestVersionsOfARecordsRows(t *testing.T) {
	read(t, none, `id,patient,practitioner,field,recorded,voided
1,p,right,pulse,2026-03-05,
1,p,wrong,pulse,2026-03-04,
1,p,right,weight,2026-03-04,
2,p,right,pulse,,
2,p,wrong,pulse,,1
3,p,d,pulse,,
3,p,d,pulse,,1
4,p,d,pulse,,
4,p,,,,1
4,p,e,weight,,
`).wantRefusals(t).wantEvents(t,
		`{"type":"record","id":"1","patient":"p","practitioner":"right","fields":[{"name":"weight"},{"name":"pulse"}],"recorded":"2026-03-05T00:00:00Z"}`,
		`{"type":"record","id":"2","patient":"p","practitioner":"right","fields":[{"name":"pulse"}]}`,
		`{"type":"record","id":"3","patient":"p","withdrawn":true}`,
		`{"type":"record","id":"4","patient":"p","practitioner":"e","fields":[{"name":"weight"}]}`)
}

// A docket applies the contract's rule of versions to reports, by their subject and id.
type docket map[[2]string]*schemas.Report

func (d docket) add(r *schemas.Report) {
	id := [2]string{r.Practitioner, r.ID}
	if old := d[id]; old != nil {
		order := cmp.Or(r.Recorded, r.Time).Compare(cmp.Or(old.Recorded, old.Time))
		if order < 0 || order == 0 && old.Withdrawn {
			return
		}
	}
	d[id] = r
}

func (d docket) load(t *testing.T, r *producers.Reader, tables ...string) docket {
	t.Helper()
	for _, table := range tables {
		for item, err := range r.Stream(t.Context(), "in", strings.NewReader(table)) {
			if err != nil || item.Err != nil {
				t.Fatalf("%v: %v %v", item.Origin, item.Err, err)
			}
			if report, ok := item.Event.(*schemas.Report); ok {
				d.add(report)
			}
		}
	}
	return d
}

func (d docket) want(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for r := range maps.Values(d) {
		if !r.Withdrawn {
			got = append(got, r.Practitioner+" "+string(r.Severity))
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the reports that count are %q, want %q", got, want)
	}
}

var boardWords = producers.Options{Words: pairs{
	"Accusation": "low", "Amended Accusation": "medium", "Second Amended Accusation": "high", "Accusation and Petition": "low",
	"Petition to Revoke Probation Filed": "low", "First Amended Petition to Revoke Probation": "medium",
	"Petition to Revoke Probation Withdrawn": "withdrawn", "Petition to Revoke Probation Granted": "extreme",
	"Citation Issued": "low", "Citation Withdrawn": "withdrawn", "Dismissed": "withdrawn", "Revoked": "extreme",
}}

const boardHeader = "license,action_type,action_date\n"

func TestCasesInAnyOrderOfRows(t *testing.T) {
	const (
		petition  = "A,Petition to Revoke Probation Filed,2026-03-02"
		amended   = "A,First Amended Petition to Revoke Probation,2026-06-01"
		withdrawn = "A,Petition to Revoke Probation Withdrawn,2026-09-01"
	)
	for name, test := range map[string]struct {
		rows, want []string
		together   bool // the rows must be in one file
	}{
		"petition withdrawn":          {rows: []string{petition, amended, withdrawn}},
		"petition amended":            {rows: []string{petition, amended}, want: []string{"A medium"}},
		"petition granted":            {rows: []string{petition, "A,Petition to Revoke Probation Granted,2026-09-01"}, want: []string{"A extreme", "A low"}},
		"accusation outlasts it":      {rows: []string{"A,Second Amended Accusation,2020-01-01", petition, withdrawn}, want: []string{"A high"}},
		"dismissal of an accusation":  {rows: []string{"A,Accusation,2026-01-01", "A,Revoked,2026-02-01", "A,Dismissed,2026-03-01"}, want: []string{"A extreme"}},
		"dismissal of the later case": {rows: []string{"A,Second Amended Accusation,2020-01-01", petition, "A,Dismissed,2026-09-01"}, want: []string{"A high"}, together: true},
		"both in one pleading":        {rows: []string{"A,Accusation and Petition,2026-01-01", withdrawn}, together: true},
		"one citation of two": {
			rows: []string{"A,Amended Accusation,2020-01-01", "A,Citation Issued,2025-01-01", "A,Citation Issued,2026-01-01", "A,Citation Withdrawn,2026-02-01"},
			want: []string{"A low", "A medium"}, together: true,
		},
		"both citations": {
			rows:     []string{"A,Citation Issued,2025-01-01", "A,Citation Issued,2026-01-01", "A,Citation Withdrawn,2026-02-01", "A,Citation Withdrawn,2026-03-01"},
			together: true,
		},
		"a citation withdrawn twice": {
			rows: []string{"A,Citation Issued,2025-01-01", "A,Citation Withdrawn,2025-02-01", "A,Citation Withdrawn,2025-03-01", "A,Citation Issued,2026-01-01"},
			want: []string{"A low"}, together: true,
		},
		"amended on the same day": {
			rows: []string{"A,Accusation,2026-01-01", "A,Amended Accusation,2026-01-01", "A,Second Amended Accusation,2026-01-01"},
			want: []string{"A high"}, together: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				table := boardHeader + strings.Join(test.rows, "\n")
				docket{}.load(t, newReader(t, boardWords), table, table).want(t, test.want...)
				if !test.together {
					d := docket{}
					for _, row := range test.rows {
						d.load(t, newReader(t, boardWords), boardHeader+row)
					}
					d.want(t, test.want...)
				}
				slices.Reverse(test.rows)
			}
		})
	}
	read(t, boardWords, boardHeader+"A,Citation Withdrawn,2026-02-01").wantEvents(t).wantRefusals(t, "2 missing_field…does not hold")
}

func TestNewestFirstWithCaseIDs(t *testing.T) {
	const header = "case_id,license,action_type,action_date\n"
	docket{}.load(t, newReader(t, boardWords), header+"c,A,Revoked,2026-05-01\nc,A,Amended Accusation,2026-05-01\nc,A,Accusation,2026-01-01\n").want(t, "A extreme")
	const plain = "c,A,none,2026-05-01\nc,A,high,2026-05-01\n"
	read(t, none, header+plain+"d,A,low,2026-01-01\n").wantNotices(t, `"recorded"`)
	read(t, none, header+plain+"d,A,low,2026-06-01\n").wantNotices(t)
}

func TestPetitionsOfABoardList(t *testing.T) {
	table, err := os.ReadFile("testdata/exports/petition-withdrawn/board.csv")
	if err != nil {
		t.Fatal(err)
	}
	docket{}.load(t, newReader(t, boardWords), string(table)).want(t, "A200 medium")
}

// The ids here were made by the release that wrote store format 1.
func TestReloadingAStoreOfFormat1(t *testing.T) {
	d := docket{}
	for id, practitioner := range map[string]string{
		"row-06358164398bf1b480a70936-1": "A", "case-7129caf65e83577f8ee3a955": "B", "row-09aefd421e1c815caecbaf3c-1": "C",
	} {
		d.add(&schemas.Report{
			Evidence: schemas.Evidence{ID: id, Practitioner: practitioner, Time: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)}, Severity: schemas.Low,
		})
	}
	r := newReader(t, boardWords)
	r.Durable = true
	d.load(t, r, `provider,license,action_type,action_date
,A,Petition to Revoke Probation Filed,2026-03-02
0,B,Accusation,2026-03-02
unknown,C,Citation Issued,2026-03-02
`).want(t, "A low", "B low", "C low")
	if n := r.Summary().Read[schemas.TypeReport]; n != 3 {
		t.Errorf("three rows are counted as %d reports", n)
	}
}

func TestOneLicenceNumberUnderTwoTypes(t *testing.T) {
	const header = "License Type,License Number,action_type,action_date\n"
	read(t, boardWords, header+"A,1234,Revoked,2026-01-01\nA,1234,Citation Issued,2026-02-01\nG,77,Revoked,2026-01-01\n").wantRefusals(t)
	read(t, boardWords, header+"A,1234,Revoked,2026-01-01\nG,1234,Revoked,2026-02-01\n").wantRefusals(t, "3 ambiguous…License Type")
}
