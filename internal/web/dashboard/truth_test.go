//go:build browser

package dashboard_test

// These tests hold each page to saying no more than Credence knows.

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/ledger"
)

// with adds members to an event.
func with(event, members string) string { return strings.TrimSuffix(event, "}") + "," + members + "}" }

func accessAt(time, doctor, patient string) string {
	return fmt.Sprintf(`{"type":"access","time":%q,"doctor":%q,"patient":%q}`, time, doctor, patient)
}

func TestALiveRecordFollowsWhatFlipsNoVerdict(t *testing.T) {
	s := clinic(t)
	s.post(record("visit-2", "bob", "dr-new", "weight"))
	report := func(finding string, age time.Duration) string {
		return fmt.Sprintf(`{"type":"report","id":"case","time":%q,"practitioner":"dr-new",%s}`, ago(age), finding)
	}
	b := signedIn(s)
	b.open(s.address("record", "patient", "bob"))
	b.see(".connection", "Live")
	b.see(".entry.unrated", "Nothing is on file")

	s.post(report(`"severity":"high"`, time.Hour))
	b.see(".entry.uncertain", "a serious finding")
	b.lacks("main", "Nothing is on file")
	s.post(report(`"withdrawn":true`, 0))
	b.see(".entry.unrated", "Nothing is on file")
	b.lacks("main", "serious finding")

	s.post(`{"type":"record","id":"visit-2","patient":"bob","practitioner":"dr-new","fields":[` +
		`{"name":"penicillin allergy","status":"refuted"},{"name":"flu shot","status":"not-done"},{"name":"flu shot"}]}`)
	b.see(".fields", "penicillin allergy (refuted)", "flu shot (not done)")
	b.lacks(".fields", "×2")
	b.look("statuses")
}

func TestLiveAgentsFollowWhatMakesNoResult(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)
	b.open(s.address("agent", "kind", "practitioner", "id", "dr-new"))
	b.see(".connection", "Live")
	b.see("main", "No record or evidence names this practitioner.")
	s.post(record("visit-2", "bob", "dr-new", "weight"))
	b.see(".standing", "Named in 1 record.")
	b.lacks("main", "No record or evidence names")

	b.excuse("net::ERR_", "status of 503")
	s.stop()
	b.see(".connection", "Reconnecting")
}

func TestTheFeedKeepsNoVerdictFromBeforeAGap(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)
	b.excuse("net::ERR_", "status of 503")
	b.see(".connection", "Live")
	s.post(record("visit-2", "bob", "dr-hart", "weight"))
	b.see(".feed li", "Unreliable\nbob")
	s.stop()
	b.see(".connection", "Reconnecting")
	s.start(strings.TrimPrefix(s.URL(), "http://"))
	b.see(".connection", "Live")
	b.see("main", "Waiting for results")
}

func (b *tab) setPeriod(from, to string) {
	b.t.Helper()
	eval[bool](b, fmt.Sprintf(`((form) => ([form.from.value, form.to.value] = [%q, %q], form.requestSubmit(), true))(document.querySelector(".period"))`, from, to))
}

func TestAnEmptyAuditSaysWhatItIsWorth(t *testing.T) {
	const reassurance = "No reads found"
	s := emptySite(t)
	s.post(record("visit-1", "bob", "dr-osei", "weight"))
	b := openTab(s, s.linkFor(olga))
	b.see("h1", "Overview")
	b.open(s.address("privacy", "patient", "bob"))
	b.see(".empty", "No access log has been taken in yet")

	s.post(accessAt("2020-03-01T12:00:00-10:00", "dr-osei", "ann"), accessAt("2020-03-31T12:00:00-10:00", "dr-hart", "ann"))
	b.click(".audits button", "The whole record")
	b.see(".empty", reassurance, "It never names this id")
	b.open(s.address("privacy", "patient", "Ann"))
	b.look("mistyped", "No patient has this id")
	b.lacks("main", reassurance)

	for _, c := range []struct {
		grant    auth.Grant
		address  string
		ownTitle string
	}{{olga, s.address("privacy", "patient", "ann"), "ann"}, {ann, s.address("privacy"), "Who has read your record"}} {
		b.click("button", "Sign out")
		b.see("h1", "Sign in")
		b.fill(s.token(c.grant))
		b.see(".account", c.grant.Name)
		b.open(c.address)
		b.see("h1", c.ownTitle)
		b.see("main", "2 reads by 2 readers")
		b.lacks("main", "only part", "None marked unusual") // two reads are too few to judge by

		b.setPeriod("2019-01-01", "2020-02-29")
		b.see("main", "to Feb 29, 2020", "The log does not cover this period")
		b.lacks("main", reassurance)
		b.setPeriod("2020-04-01", "")
		b.see("main", "from Apr 1, 2020", "The log does not cover this period")
		b.setPeriod("2020-03-10", "2020-03-20")
		b.see(".empty", reassurance, "from Mar 10, 2020", "to Mar 20, 2020")
		b.lacks("main", "only part")
		b.setPeriod("2020-03-10", "2020-05-01")
		b.see("main", "1 read by 1 reader", "The log covers only part of this period. Reads after Mar 31, 2020")
		b.setPeriod("2020-01-01", "2020-05-01")
		b.see(".notice", "Reads before Mar 1, 2020", "or after Mar 31, 2020")
	}
	b.look("partly-covered")

	reads := len(s.lookUps("ann"))
	b.open(s.address("privacy", "patient", "bob"))
	b.look("another-patient", "This is not your record")
	b.lacks("main", "dr-osei", reassurance)
	if len(s.lookUps("ann")) != reads {
		t.Error("another patient's address ran the user's own audit")
	}

	b.click("button", "Sign out")
	b.see("h1", "Sign in")
	b.fill(s.token(auth.Grant{Name: "Ann", Role: auth.Patient, Patient: "ANN"}))
	b.see("main", "Credence holds nothing under your patient id")
	b.lacks("main", reassurance)
}

func TestTheNewestOfManyReadsAreShownAndJudged(t *testing.T) {
	s, stops := simulatedSite(t)
	b := signedIn(s)
	start := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	s.post(repeat(10_100, func(i int) string {
		return accessAt(start.Add(time.Duration(i)*time.Minute).Format(time.RFC3339), "kiosk", stops.Snooped)
	}))
	b.open(s.address("privacy", "patient", stops.Snooped))
	b.see("main", "Unusual reads", "A reason to ask")
	b.await(`/^10,[1-9]\d\d reads by/.test(document.querySelector("header[role=status] p").innerText)`)
	b.lacks("main", "None marked unusual")
	b.lacks("tbody tr:first-child", "kiosk")
}

func TestTheLastOfManyRecordsIsCounted(t *testing.T) {
	s := clinic(t)
	s.post(repeat(10_001, func(i int) string {
		return with(record(fmt.Sprint("a-", i), "ann", "dr-osei", "weight"), `"provider":"riverside"`)
	}))
	b := signedIn(s)
	b.open(s.address("record", "patient", "ann"))
	b.see(".summary", "Confirm 1 field before use", "1 unreliable, 10,002 reliable")
}

func TestTheLogOfReadsFindsAnOldRead(t *testing.T) {
	s := clinic(t)
	s.call(s.token(otto), http.MethodGet, "/v1/patients/ann/records", "")
	log := ledger.Folder(s.dir)
	defer log.Close()
	check(t, auth.NewReads(log).Record(t.Context(), auth.Caller{ID: "x", Name: "Wall screen"}, auth.Officer, auth.ReadStream, slices.Repeat([]string{"bob"}, 10_100)...))

	b := signedIn(s)
	for _, address := range []string{s.address("reads"), s.address("reads", "patient", "ann")} {
		b.open(address)
		b.see("tbody", "Otto")
	}
	b.open(s.address("reads", "patient", "bob"))
	b.see(".empty", "No look-ups of this id", "With live feeds")
}

func TestOtherAccessesShowAndWithdrawnOnesToOfficersAlone(t *testing.T) {
	s := clinic(t)
	hidden := access("dr-hidden", "ann", 9, "allergies")
	s.post(hidden,
		with(access("insurer", "ann", 4, "allergies"), `"action":"disclose"`),
		with(access("dr-osei", "ann", 5, "blood pressure"), `"action":"write"`),
		with(access("clerk", "ann", 6, "weight"), `"action":"delete"`),
		with(accessAt(ago(time.Hour), "dr-nosy", "ann"), `"denied":true`))
	s.post(with(hidden, `"withdrawn":true`))
	shared := []string{
		"4 reads by 3 readers · 3 changes or denied attempts", "Was sent allergies", "Wrote to blood pressure", "Deleted from weight",
		"Was denied an attempt to open the whole record",
	}

	b := signedIn(s)
	b.open(s.address("privacy", "patient", "ann"))
	b.look("other-accesses", append(shared, "1 withdrawn", "dr-hidden")...)
	b.lacks(".timeline", "dr-nosy", "clerk", "dr-hidden")
	b.open(s.linkFor(ann))
	b.see("h1", "Who has read your record")
	b.see("main", shared...)
	b.lacks("main", "ithdrawn", "dr-hidden")
}

func TestTheOverviewCountsInputThatHadNoEffect(t *testing.T) {
	s := clinic(t)
	s.post(with(record("visit-2", "bob", "dr-osei", "weight"), `"recorded":"2020-03-02T00:00:00Z"`))
	s.post(with(record("visit-2", "bob", "dr-hart", "weight"), `"recorded":"2020-03-01T00:00:00Z"`))
	s.post(repeat(2, func(i int) string {
		return fmt.Sprintf(`{"resourceType":"AuditEvent","id":"e%d","action":"R","recorded":"2020-03-01T10:0%[1]d:00Z","type":{"code":"rest"},"subtype":[{"code":"read"}],`+
			`"agent":[{"requestor":true,"who":{"reference":"Practitioner/d"}}],"entity":[{"what":{"reference":"Observation/missing"}}]}`, i)
	}), repeat(3, func(i int) string {
		return fmt.Sprintf(`{"resourceType":"Observation","id":"o%d","status":"final","code":{"text":"weight"},"subject":{"reference":"Patient/null"}}`, i)
	}))
	signedIn(s).look("no-effect", "1 event arrived superseded", "2 reads had no known patient", "3 records had no known patient")
}
