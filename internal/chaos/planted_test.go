//go:build chaos

package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// TestSimulationCatchesPlantedFaults takes one safeguard at a time out of the
// source, and requires the fault simulation to fail for the right reason.
func TestSimulationCatchesPlantedFaults(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	faults := []struct{ name, file, sound, planted, symptom string }{
		{"no offset check", "internal/state/offsets.go", "if o.next[s.Partition] != s.from {", "if false {", "not counted once"},
		{"no barrier", "consumers/session.go", "st.Offsets().Reached(marks)", "marks != nil", "answered early"},
		{"results not read back", "consumers/receipts.go", "batch.Confirm(receipt)", "_ = receipt", "not kept current"},
		{"verdicts not declared", "consumers/filing.go", "f.batch.Declare(d)", "_ = d", "not kept current"},
	}
	// Each costs a build, so the short form plants the last alone.
	for _, fault := range faults[size(len(faults)-1, 0):] {
		t.Run(fault.name, func(t *testing.T) {
			path, dir := filepath.Join(root, fault.file), t.TempDir()
			source, err := os.ReadFile(path)
			if err != nil || strings.Count(string(source), fault.sound) != 1 {
				t.Fatalf("%s should hold %q once: %v", fault.file, fault.sound, err)
			}
			planted, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
			replace, _ := json.Marshal(map[string]map[string]string{"Replace": {path: planted}})
			for name, content := range map[string]string{planted: strings.Replace(string(source), fault.sound, fault.planted, 1), overlay: string(replace)} {
				if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			command := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "./consumers", "-run", "^TestSimulation$", "-simulation.seeds=200")
			command.Dir = root
			output, err := command.CombinedOutput()
			if err == nil || !strings.Contains(string(output), fault.symptom) {
				t.Fatalf("the simulation should have failed with %q:\n%s", fault.symptom, output)
			}
			_, repeat, _ := strings.Cut(string(output), "to repeat: ")
			t.Logf("caught as %q by %s", fault.symptom, strings.SplitN(repeat, "\n", 2)[0])
		})
	}
}
