package cli

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const suspendedDoctor = `{"resourceType":"Practitioner","id":"tony","name":[{"text":"Dr Tony Hart"}]}
{"type":"sanction","id":"=order","practitioner":"tony","status":"suspended","time":"2020-03-01","until":"2020-06-01"}
{"type":"experience","id":"slip","practitioner":"tony","time":"2020-01-05","outcome":"bad"}
{"type":"record","id":"before","patient":"ann","time":"2020-02-29","practitioner":"tony","fields":["dose"]}
{"type":"record","id":"during","patient":"bob","time":"2020-03-01","practitioner":"tony","fields":["dose"]}
{"type":"confirmation","record":"during","patient":"bob","time":"2020-04-01","practitioner":"karen"}
`

func TestExplainDrillsDown(t *testing.T) {
	t.Parallel()
	env := shell{"CREDENCE_DATA": t.TempDir()}
	env.call(t, suspendedDoctor, "run", "-")
	explain := func(flags string) []string { return strings.Fields("explain --practitioner tony " + flags) }
	before := map[string]string{}
	for flags, want := range map[string]string{
		"--format table":            "The practitioner Dr Tony Hart (tony) is",
		"":                          `"records":2`,
		"--evidence --format table": "2020-03-01 sanction suspended until 2020-06-01 0.00 0.00 =order",
		"--evidence --format csv":   "load_name sanction,'=order,tony,",
		"--evidence":                `{"type":"experience","id":"slip","subject":"tony","time":"2020-01-05T00:00:00Z","outcome":"bad"`,
		"--records --format table":  "unreliable 2020-03-01 bob during dose karen",
		"--records --to 2020-02-29 --format table":    "1 record, the newest first",
		"--records --verdict unreliable --format csv": "reasons 2020-03-01T00:00:00Z,bob,during,dose,,,unreliable,true,0.000000,tony,,karen,",
		"--records --from 2020-03-01":                 `"confirmed":{"practitioner":"karen"`,
	} {
		if before[flags] = env.call(t, "", explain(flags)...); !strings.Contains(strings.Join(strings.Fields(before[flags]), " "), want) {
			t.Errorf("explain %s lacks %s:\n%s", flags, want, before[flags])
		}
	}
	for flags, remedy := range map[string]string{
		"--evidence --records": "one list at a time", "--from 2020-01-01": "add --records", "--format csv": "add --evidence",
		"--records --verdict bad": "--verdict must be", "--records --from 2021-01-01 --to 2020-01-01": "is after",
	} {
		env.fails(t, exitUsage, remedy, "", explain(flags)...)
	}

	// In a process of its own, since a folder's lock tells only other processes that it is taken.
	serve := exec.CommandContext(t.Context(), "credence", "serve", "--data", env["CREDENCE_DATA"], "--listen", "127.0.0.1:0")
	must(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // it reports the kill
	pollUntil(t, appears(filepath.Join(env["CREDENCE_DATA"], "control.json")))
	for flags, want := range before {
		if got := env.call(t, "", explain(flags)...); got != want {
			t.Errorf("explain %s while the folder is served:\n%s\nwant\n%s", flags, got, want)
		}
	}
}
