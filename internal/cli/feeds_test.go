package cli

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/credence-health/credence/schemas"
)

const (
	feedsExample  = "../../examples/feeds"
	feedsConfig   = feedsExample + "/credence.toml"
	storyEvidence = "../../examples/story/evidence.jsonl"
)

// storyOutcome lists the verdicts and the audit of the example's story, without the records' ids.
func storyOutcome(t *testing.T, printed string) (lines []string) {
	for _, r := range newest(t, printed) {
		for _, f := range r.Fields {
			lines = append(lines, fmt.Sprint(r.Patient, " ", f.Name, " ", f.Practitioner, " ", f.Provider, " ", f.Verdict))
		}
	}
	audits := results[*schemas.AuditResult](t, printed)
	for _, audit := range audits[max(len(audits)-1, 0):] { // the newest
		for _, a := range slices.Concat(audit.Accesses, audit.OtherAccesses) {
			line := fmt.Sprint(audit.Patient, " ", a.Time.Format("01-02 15:04"), " ", a.Doctor, " ", a.Action, " denied=", a.Denied, " ", a.Purpose)
			for _, reason := range a.Reasons {
				line += " " + reason.Code
			}
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	slices.Sort(lines)
	return lines
}

// The verdicts are those of examples/story. The glucose was corrected by another doctor, and the potassium withdrawn.
// Dr Karen wrote in the chart, and Dr Reyes attends the stay.
var toldStory = []string{
	"sara 09-14 08:30 dr-karen read denied=false wrote_in_record",
	"sara 09-14 09:00 dr-karen write denied=false",
	"sara 09-19 23:41 dr-reyes read denied=false TREAT on_encounter",
	"sara 09-20 00:05 dr-reyes search denied=true",
	"sara http://hl7.org/fhir/sid/icd-10|D22.9 dr-tony hill-clinic unreliable",
	"sara http://loinc.org|2345-7 dr-karen city-hospital reliable",
	"sara http://www.nlm.nih.gov/research/umls/rxnorm|7980 dr-newman city-hospital uncertain",
}

func TestOneStoryInEachFormat(t *testing.T) {
	for format, path := range map[string]string{"JSON": "testdata/feeds/story.jsonl", "FHIR": "testdata/feeds/story.ndjson", "HL7 v2 and ATNA": feedsExample} {
		printed := shell{}.call(t, "", "run", "--now", "2026-12-01", "--config", feedsConfig, storyEvidence, path, feedsExample+"/command.jsonl")
		if got := storyOutcome(t, printed); !slices.Equal(got, toldStory) {
			t.Errorf("in %s:\n%s", format, strings.Join(got, "\n"))
		}
	}
}

// The correction is sent twenty minutes after the result, when the clocks have gone back. The result is then sent again.
func TestACorrectionCountsInTheHourThatRepeats(t *testing.T) {
	message := func(sent, author string) string {
		return "MSH|^~\\&|LAB|CITY|||" + sent + "||ORU^R01|1|P|2.5\rPID|1||sara\rOBR|1||9\rOBX|1|NM|K||4||||||F|||||" + author + "\r"
	}
	for zone, sent := range map[string][2]string{"America/Chicago": {"202611010150", "202611010110"}, "Europe/Berlin": {"202610250250", "202610250210"}} {
		first, correction := message(sent[0], "dr-tony"), message(sent[1], "dr-karen")
		printed := shell{}.call(t, first+correction+first, "run", "--timezone", zone, "-")
		if got := storyOutcome(t, printed); len(got) != 1 || !strings.Contains(got[0], "dr-karen") {
			t.Errorf("in %s the record is %q", zone, got)
		}
	}
}

// Sara was registered three times, and the last merge also names an account of another patient.
func TestMergesJoinAnAudit(t *testing.T) {
	input := ""
	for i, id := range []string{"sara", "temp-1", "temp-2", "maya"} {
		input += fmt.Sprintf(`{"type":"access","time":"2026-03-01T10:0%d:00Z","doctor":"dr-of-%s","patient":%[2]q}`+"\n", i, id)
	}
	adt := func(event, sent, retired string) string {
		return "MSH|^~\\&|EHR|CITY|||" + sent + "+0000||ADT^" + event + "|1|P|2.5\rPID|1||sara^^^CITY\rMRG|" + retired + "^^^CITY\r"
	}
	merges := filepath.Join(t.TempDir(), "merges.hl7")
	must(t, os.WriteFile(merges, []byte(adt("A40", "20260302", "temp-1")+adt("A40", "20260303", "temp-2")+adt("A44", "20260304", "maya")), 0o600))
	printed := shell{}.call(t, input+`{"type":"audit_command","id":"a","time":"2026-04-01","patient":"sara"}`, "run", "--patient-authority", "CITY", merges, "-")
	want := []string{"sara 03-01 10:00 dr-of-sara read denied=false", "sara 03-01 10:01 dr-of-temp-1 read denied=false", "sara 03-01 10:02 dr-of-temp-2 read denied=false"}
	if got := storyOutcome(t, printed); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("the audit is %q", got)
	}
}

// Sara moves from one ward and doctor to another, and goes home. All four have read her chart during the stay.
func TestATransferKeepsTheEarlierTeam(t *testing.T) {
	adt := func(event, day, ward, left, doctor string) string {
		return fmt.Sprintf("MSH|^~\\&|EHR|CITY|||202603%s1000+0000||ADT^%s|1|P|2.5\rPID|1||sara\rPV1|1|I|%s|||%s|%s%sV1%s202603010900\r",
			day, event, ward, left, doctor, strings.Repeat("|", 19-7), strings.Repeat("|", 44-19))
	}
	messages := []string{adt("A01", "01", "ICU", "", "dr-icu"), adt("A02", "03", "EAST", "ICU", "dr-east"), adt("A03", "05", "EAST", "ICU", "dr-east")}
	log := `{"type":"staff","id":"nurse-icu","time":"2026-01-01","department":"ICU"}{"type":"staff","id":"nurse-east","time":"2026-01-01","department":"EAST"}`
	for _, read := range [][2]string{{"02", "dr-icu"}, {"02", "nurse-icu"}, {"04", "dr-east"}, {"04", "nurse-east"}} {
		log += fmt.Sprintf("\n"+`{"type":"access","time":"2026-03-%sT10:00:00Z","doctor":%q,"patient":"sara"}`, read[0], read[1])
	}
	want := []string{
		"sara 03-02 10:00 dr-icu read denied=false on_encounter", "sara 03-02 10:00 nurse-icu read denied=false in_department",
		"sara 03-04 10:00 dr-east read denied=false on_encounter", "sara 03-04 10:00 nurse-east read denied=false in_department",
	}
	for range 2 { // the second time in reverse
		stay := filepath.Join(t.TempDir(), "stay.hl7")
		must(t, os.WriteFile(stay, []byte(strings.Join(messages, "")), 0o600))
		printed := shell{}.call(t, log+"\n"+`{"type":"audit_command","id":"a","time":"2026-04-01","patient":"sara"}`, "run", stay, "-")
		if got := storyOutcome(t, printed); !slices.Equal(got, want) {
			t.Errorf("the audit is %q", got)
		}
		slices.Reverse(messages)
	}
}

// privateInExample are the example's clinical values, its notes, and the patient's name, birthday and national number.
var privateInExample = []string{"97.25", "92.75", "6.875", "Hives", "Haemolysed", "Lindqvist", "19840312", "219-09-9999"}

// wantNothingPrivate looks in some text and in the files of a store.
func wantNothingPrivate(t *testing.T, store, text string) {
	t.Helper()
	var stored []byte
	must(t, filepath.WalkDir(store, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			stored = append(stored, data...)
		}
		return err
	}))
	wantNothingPrivateIn(t, string(stored))
	wantNothingPrivateIn(t, text+string(stored))
}

// wantNothingPrivateIn first finds a code, to show that it can see into the text.
func wantNothingPrivateIn(t *testing.T, text string) {
	t.Helper()
	if !strings.Contains(text, "2345-7") {
		t.Error("the text does not show a code that was stored")
	}
	for _, value := range privateInExample {
		if strings.Contains(text, value) {
			t.Errorf("%q was kept or printed", value)
		}
	}
}

func TestFeedsLeaveNothingPrivate(t *testing.T) {
	dir, o := t.TempDir(), newRunOutcome(t)
	o.run("", "--data", dir, "--config", feedsConfig, feedsExample)
	wantNothingPrivate(t, dir, o.printed+o.messages)
}

// listenerAddress finds in a service's log where a feed listens.
func listenerAddress(t *testing.T, feed string, stderr *log) string {
	var address []string
	await(t, stderr, func() bool {
		address = regexp.MustCompile(`"feed":"` + feed + `","address":"([^"]+)"`).FindStringSubmatch(stderr.String())
		return address != nil
	})
	return address[1]
}

func dialListener(t *testing.T, feed string, stderr *log) net.Conn {
	conn, err := net.Dial("tcp", listenerAddress(t, feed, stderr))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// sendChart sends each of the example's HL7 v2 messages twice, and returns when all are acknowledged.
func sendChart(t *testing.T, stderr *log) {
	chart, err := os.ReadFile(feedsExample + "/chart.hl7")
	must(t, err)
	mllp := dialListener(t, "mllp", stderr)
	answers := bufio.NewReader(mllp)
	for message := range strings.SplitSeq(string(chart)+"\n"+string(chart), "\n\n") {
		fmt.Fprint(mllp, "\x0b", strings.ReplaceAll(message, "\n", "\r"), "\x1c\r")
		if ack, err := answers.ReadString(0x1c); !strings.Contains(ack, "MSA|AA|") {
			t.Fatalf("the answer is %q, %v", ack, err)
		}
	}
}

// sendExample also sends the audit log twice, and returns when that is counted.
func sendExample(t *testing.T, url string, stderr *log) {
	sendChart(t, stderr)
	audit, err := os.ReadFile(feedsExample + "/audit.log")
	must(t, err)
	fmt.Fprint(dialListener(t, "syslog", stderr), string(audit), string(audit))
	awaitAuditMessages(t, url, stderr, 8)
}

func awaitAuditMessages(t *testing.T, url string, stderr *log, stored int) {
	await(t, stderr, func() bool {
		response, err := http.Get(url + "/metrics")
		must(t, err)
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		must(t, err)
		return strings.Contains(string(metrics), fmt.Sprintln(`credence_feed_messages_total{feed="syslog",outcome="stored"}`, stored))
	})
}

func await(t *testing.T, stderr *log, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain:\n%s", stderr)
		}
	}
}

func TestListenersOnKafka(t *testing.T) {
	t.Parallel()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(kafka.Close)
	env := shell{
		"CREDENCE_BROKERS": kafka.ListenAddrs()[0], "CREDENCE_REDIS": "redis://" + miniredis.RunT(t).Addr(), "CREDENCE_PARTITIONS": "1", "CREDENCE_NOW": "2026-12-01",
		"CREDENCE_CONFIG": feedsConfig, "CREDENCE_MLLP_LISTEN": "127.0.0.1:0", "CREDENCE_SYSLOG_LISTEN": "127.0.0.1:0",
	}
	url, stderr := env.start(t, "serve")
	sendExample(t, url, stderr)
	env.call(t, "", "publish", storyEvidence, feedsExample+"/command.jsonl")
	env.settle(t)
	if got := storyOutcome(t, env.call(t, "", "tail", "reliability", "audit-results")); !slices.Equal(got, toldStory) {
		t.Errorf("on Kafka:\n%s", strings.Join(got, "\n"))
	}
	wantNothingPrivateIn(t, env.call(t, "", "tail", "records", "fhir")+stderr.String())
}

// serveFeeds runs serve as a process with both listeners, until the test ends or kill sends it SIGKILL.
// Any wrapper is a command that goes before it.
func (env shell) serveFeeds(t *testing.T, wrapper ...string) (url string, stderr *log, kill func()) {
	command := slices.Concat(wrapper, []string{
		"credence", "serve", "--config", feedsConfig, "--listen", "127.0.0.1:0", "--mllp.listen", "127.0.0.1:0", "--syslog.listen", "127.0.0.1:0",
	})
	serve := exec.Command(command[0], command[1:]...)
	stderr = new(log)
	serve.Stderr, serve.Env = stderr, os.Environ()
	for name, value := range env {
		serve.Env = append(serve.Env, name+"="+value)
	}
	must(t, serve.Start())
	kill = sync.OnceFunc(func() { _, _ = serve.Process.Kill(), serve.Wait() })
	t.Cleanup(kill)
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	await(t, stderr, func() bool { return address.MatchString(stderr.String()) })
	return address.FindString(stderr.String()), stderr, kill
}

// A sender's day is undone while the listeners run, and what it sends afterwards counts.
func TestAFeedsDayCanBeUndone(t *testing.T) {
	t.Parallel()
	env := shell{"CREDENCE_DATA": t.TempDir()}
	url, stderr, _ := env.serveFeeds(t)
	want := func(records, accesses int) {
		t.Helper()
		var status statusReport
		must(t, json.Unmarshal([]byte(env.call(t, "", "status", "--wait", "1m")), &status))
		if status.Totals.Records != records || status.Totals.Accesses != accesses {
			t.Fatalf("there are %d records and %d accesses, want %d and %d", status.Totals.Records, status.Totals.Accesses, records, accesses)
		}
	}
	sendExample(t, url, stderr)
	undo := func(feed string) {
		for _, load := range regexp.MustCompile(`"id":"([^"]+)","name":"`+feed+`","sender":"127.0.0.1"`).FindAllStringSubmatch(env.call(t, "", "loads", "list"), -1) {
			env.call(t, "", "loads", "undo", "--yes", load[1]) // there are two around midnight
		}
	}
	undo("mllp")
	want(0, 4)
	undo("syslog")
	want(0, 0)
	sendChart(t, stderr)
	want(3, 0)
}

func TestAcknowledgedMessagesSurviveAKill(t *testing.T) {
	t.Parallel()
	env := shell{"CREDENCE_DATA": t.TempDir()}
	url, stderr, kill := env.serveFeeds(t)
	sendExample(t, url, stderr)
	kill()
	wantExampleStored(t, env["CREDENCE_DATA"], stderr)
}

func wantExampleStored(t *testing.T, dir string, stderr *log) {
	t.Helper()
	wantNothingPrivate(t, dir, stderr.String())
	var report checkReport
	must(t, json.Unmarshal([]byte(shell{}.call(t, "", "check", "--data", dir, storyEvidence)), &report))
	if report.Records != 3 || report.Accesses != 4 {
		t.Errorf("the store has %d records and %d accesses, want 3 and 4", report.Records, report.Accesses)
	}
}

func TestCheckExplainsFeeds(t *testing.T) {
	var report checkReport
	must(t, json.Unmarshal([]byte(shell{}.call(t, "", "check", "--config", feedsConfig, feedsExample)), &report))
	got := fmt.Sprint(report.Messages, report.PractitionerFrom, report.ProviderFrom, report.Skipped)
	const want = "map[ADT^A01:1 ADT^A08:1 ADT^A60:1 ATNA:4 ORU^R01:2] map[DG1-16:1 IAM-18:1 OBX-16:3] map[MSH-4:5] " +
		"map[file of another kind:1]"
	if got != want {
		t.Errorf("check says %s", got)
	}
	table := shell{}.call(t, "", "check", "--format", "table", "--patient-authority", "CITY", feedsExample)
	if !strings.Contains(strings.Join(strings.Fields(table), " "), "--patient-authority does not name: 2.999.1 (4)") {
		t.Errorf("check does not name the authority that ATNA uses:\n%s", table)
	}
}
