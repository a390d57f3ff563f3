package cli

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/admin"
)

const twoCharts = `{"type":"record","id":"r","patient":"zoe","fields":[{"name":"pulse"}]}
{"type":"record","id":"r","patient":"mrn-5","fields":[{"name":"weight"}]}
{"type":"alias","kind":"patient","id":"zoe","same_as":["mrn-5"],"time":"2026-01-01"}
{"type":"access","time":"2026-03-01T09:00:00Z","doctor":"tony","patient":"mrn-5"}
{"type":"record","id":"r","patient":"bob","fields":[{"name":"pulse"}]}
`

// fails runs a command that must end with a status, and say something. It returns standard error.
func (env shell) fails(t *testing.T, status int, says, stdin string, args ...string) string {
	t.Helper()
	process, _, stderr := env.process(stdin)
	if got := Main(t.Context(), process, args); got != status || !strings.Contains(stderr.String(), says) {
		t.Errorf("%q exited %d, want %d and %q:\n%s", args, got, status, says, stderr)
	}
	return stderr.String()
}

func TestHoldAndErase(t *testing.T) {
	folder := func(t *testing.T) shell {
		env := shell{"CREDENCE_DATA": t.TempDir()}
		env.call(t, twoCharts, "run", "-")
		for _, order := range []string{`"erase","logs":"erase"`, `"hold"`} {
			env.fails(t, exitRefused, "refused", `{"order":`+order+`,"patients":["zoe"],"by":"a file"}`, "run", "-")
		}
		return env
	}
	for name, open := range map[string]func(*testing.T) shell{
		"on a folder": folder,
		"while it is served": func(t *testing.T) shell {
			env := folder(t)
			serveFolder(t, env["CREDENCE_DATA"])
			return env
		},
		"on Kafka": func(t *testing.T) shell {
			env, _ := onServers(t)
			env.call(t, twoCharts, "publish", "-")
			return env
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env, erase := open(t), []string{"erase", "--patient", "mrn-5", "--logs", "erase"}
			env.fails(t, exitUsage, "--logs keep or --logs erase", "y\n", erase[:3]...)
			env.fails(t, exitFailed, "2 records, 1 access", "n\n", erase...)

			env.call(t, "", "hold", "--patient", "zoe", "--name", "case 14")
			env.fails(t, exitFailed, "legal hold", "y\n", erase...)
			if list := env.call(t, "", "hold", "--list"); strings.Count(list, `"name":"case 14","by":"`+operator()+`"`) != 2 {
				t.Errorf("the holds are %s", list)
			}
			env.call(t, "y\n", "hold", "--patient", "mrn-5", "--name", "case 14", "--release")

			var receipt admin.Receipt
			must(t, json.Unmarshal([]byte(env.call(t, "y\n", erase...)), &receipt))
			if receipt.Erased != (admin.Counts{Records: 2, Accesses: 1}) || receipt.Kept != (admin.Counts{}) ||
				receipt.State != admin.Swept && (receipt.State != admin.Erased || name == "on a folder") {
				t.Errorf("the receipt is %+v", receipt)
			}
			env.fails(t, exitFailed, "no record, access or audit command", "", "erase", "--patient", "zoe", "--logs", "erase")
			if table := env.call(t, "", "erase", "--patient", "bob", "--logs", "keep", "--yes", "--format", "table"); !strings.Contains(table, "1 record, 0 accesses") ||
				!strings.Contains(table, "Earlier exports") || strings.Contains(table, "credence.dead-letters") != (name == "on Kafka") {
				t.Errorf("the receipt is\n%s", table)
			}
		})
	}
}
